"""OpenCV filters on a UMat, which runs them through OpenCL."""

import cv2
import numpy as np

assert cv2.ocl.useOpenCL()
picture = cv2.UMat(np.random.default_rng(1).integers(0, 256, (96, 128, 3), np.uint8))
grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
blurred = cv2.GaussianBlur(grey, (5, 5), 1.2)
across, down = (cv2.Sobel(blurred, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
edges = cv2.resize(cv2.magnitude(across, down), (80, 50))
cleaned = cv2.dilate(cv2.medianBlur(cv2.equalizeHist(grey), 3), np.ones((3, 3), np.uint8))
print(edges.get().sum(), cleaned.get().sum(), cv2.minMaxLoc(edges))
