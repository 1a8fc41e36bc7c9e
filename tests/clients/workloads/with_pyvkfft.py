"""pyvkfft: complex, real and cosine transforms, of radix, Rader and Bluestein sizes."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyvkfft import fft

queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
random = np.random.default_rng(1)

for shape, dtype in [
    *((shape, np.complex64) for shape in (64, 1024, 360, 77, 17, 107, (24, 32), (8, 6, 10))),
    *((shape, np.complex128) for shape in (128, (15, 14))),
]:
    signal = (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(dtype)
    spectrum = fft.fftn(cla.to_device(queue, signal))
    assert np.allclose(spectrum.get(), np.fft.fftn(signal), atol=1e-2)
    fft.ifftn(spectrum, spectrum)

for shape in (128, 90, (20, 16)):
    real = cla.to_device(queue, random.normal(size=shape).astype(np.float32))
    fft.irfftn(fft.rfftn(real))

rows = cla.to_device(queue, random.normal(size=(6, 30)).astype(np.float32))
for kind in (1, 2, 3, 4):
    fft.dctn(rows, ndim=1, dct_type=kind)
fft.dstn(rows, dst_type=2)
queue.finish()
