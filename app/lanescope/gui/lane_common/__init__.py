"""What the lane views are built from: Code, Lanes, Occupancy, Memory and their inspector pages.

A view runs its queries through a `fetch.Fetcher`, and paints the answer on a `canvas.Canvas`.
`span` maps things to pixels, `tiles` paints grids of cells, and `layers` keeps what is unchanged.
`states`, `words` and `elements` make a lane or an element look and read the same in every view.
"""
