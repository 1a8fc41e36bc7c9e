"""The Code view: source and SPIR-V, with counts, findings and values."""
