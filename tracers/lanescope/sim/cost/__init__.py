"""The cost model: how long a dispatch would take on its device, and why. See docs/cost-model.md.

Ask `model.cost_of` and `roofline.roofline`.
"""
