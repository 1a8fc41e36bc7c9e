"""The record rearranged, so that the queries need not scan it.

`visits` orders it by subgroup, `buffer_accesses` by buffer, and `address_index` and `cuts` by
address.
"""
