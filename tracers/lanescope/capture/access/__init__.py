"""Works out, from a kernel's stored code, which of its pointers it reads and writes."""
