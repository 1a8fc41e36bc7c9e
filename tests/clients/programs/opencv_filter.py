"""An OpenCV filter on a UMat. With an argument, PyOpenCL's own loader is in the process too."""

import runpy
import sys
from pathlib import Path

import cv2
import numpy as np

if sys.argv[1:]:
    runpy.run_path(str(Path(__file__).with_name("pyopencl_pipeline.py")))

assert cv2.ocl.useOpenCL()
image = np.random.default_rng(1).integers(0, 256, (48, 64), np.uint8)
blurred = cv2.GaussianBlur(cv2.UMat(image), (5, 5), 1.5)
_, mask = cv2.threshold(blurred, 127, 255, cv2.THRESH_BINARY)
print(int(mask.get().sum()))
