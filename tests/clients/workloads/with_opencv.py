"""OpenCV on UMats: arithmetic, colour, filters, geometry, features, motion and photography."""

import os

os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":ALL:")  # By default it takes only a GPU.

import cv2
import numpy as np

assert cv2.ocl.useOpenCL()
random = np.random.default_rng(1)
HEIGHT, WIDTH = 48, 64
scene = cv2.resize(random.integers(0, 256, (9, 12, 3), np.uint8), (WIDTH, HEIGHT))
scene[10:30, 20:45] = 230
colour = cv2.UMat(scene)
grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
moved = cv2.UMat(np.roll(grey.get(), 1, axis=1))
x, y = (cv2.UMat(random.uniform(0.5, 2, (HEIGHT, WIDTH)).astype(np.float32)) for _ in range(2))
mask = cv2.threshold(grey, 128, 255, cv2.THRESH_BINARY)[1]

for binary in (cv2.add, cv2.subtract, cv2.absdiff, cv2.multiply, cv2.divide, cv2.max):
    binary(grey, moved)
    binary(x, y)
for unary in (cv2.exp, cv2.log, cv2.sqrt, cv2.transpose, cv2.convertScaleAbs, cv2.dft):
    unary(x)
for statistic in (cv2.sumElems, cv2.minMaxLoc, cv2.meanStdDev, cv2.norm, cv2.countNonZero):
    statistic(grey)
    statistic(x)
cv2.bitwise_and(grey, moved, mask=mask)
cv2.addWeighted(grey, 0.3, moved, 0.7, 4)
cv2.compare(x, y, cv2.CMP_GT)
cv2.inRange(colour, (20, 20, 20), (200, 200, 200))
cv2.pow(x, 2.5)
cv2.polarToCart(*cv2.cartToPolar(x, y))
cv2.merge(cv2.split(colour)[::-1])
cv2.flip(colour, -1)
cv2.LUT(grey, cv2.UMat(np.arange(256, dtype=np.uint8)[None, ::-1].copy()))
cv2.normalize(x, None, 0, 1, cv2.NORM_MINMAX)
cv2.reduce(x, 0, cv2.REDUCE_SUM)
cv2.gemm(x, y, 1, None, 0, flags=cv2.GEMM_2_T)
cv2.copyMakeBorder(grey, 2, 3, 4, 5, cv2.BORDER_REFLECT)

for space in ("HSV", "HLS", "Lab", "Luv", "YCrCb", "XYZ", "YUV"):
    there = cv2.cvtColor(colour, getattr(cv2, f"COLOR_BGR2{space}"))
    cv2.cvtColor(there, getattr(cv2, f"COLOR_{space}2BGR"))
cv2.cvtColor(cv2.cvtColor(colour, cv2.COLOR_BGR2YUV_I420), cv2.COLOR_YUV2BGR_NV12)

square = np.ones((3, 3), np.uint8)
for picture in (grey, x):
    cv2.GaussianBlur(picture, (5, 5), 1.2)
    cv2.blur(picture, (3, 3))
    cv2.medianBlur(picture, 3)
    cv2.Sobel(picture, cv2.CV_32F, 1, 0)
    cv2.Laplacian(picture, cv2.CV_32F, ksize=5)
    cv2.filter2D(picture, -1, np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]))
    cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, square)
    cv2.pyrUp(cv2.pyrDown(picture))
    cv2.integral(picture)
cv2.bilateralFilter(grey, 5, 30, 3)
cv2.equalizeHist(grey)
cv2.createCLAHE(2, (2, 2)).apply(grey)
cv2.moments(grey)
cv2.accumulateWeighted(grey, y, 0.1)
cv2.blendLinear(grey, moved, x, y)

turn = cv2.getRotationMatrix2D((30, 20), 17, 1.1)
for interpolation in (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA):
    cv2.resize(colour, (40, 27), interpolation=interpolation)
    cv2.warpAffine(grey, turn, (WIDTH, HEIGHT), flags=interpolation)
cv2.warpPerspective(grey, np.vstack([turn, [0.001, 0, 1]]), (WIDTH, HEIGHT))
cv2.remap(grey, cv2.multiply(x, 20), cv2.multiply(y, 2), cv2.INTER_LINEAR)

edges = cv2.Canny(grey, 60, 150)
cv2.HoughLines(edges, 1, np.pi / 45, 18)
cv2.cornerHarris(grey, 3, 3, 0.04)
cv2.goodFeaturesToTrack(grey, 20, 0.05, 3)
cv2.FastFeatureDetector_create().detect(grey)
cv2.matchTemplate(grey, cv2.UMat(grey.get()[8:14, 18:24].copy()), cv2.TM_CCOEFF_NORMED)
cv2.BFMatcher(cv2.NORM_L2).match(x, y)

cv2.calcOpticalFlowFarneback(grey, moved, None, 0.5, 1, 7, 1, 5, 1.1, 0)
corners = cv2.UMat(np.float32([[20, 10], [44, 29], [30, 35]]).reshape(1, -1, 2))
cv2.calcOpticalFlowPyrLK(grey, moved, corners, None, winSize=(9, 9), maxLevel=1)  # on images
background = cv2.createBackgroundSubtractorMOG2()
for frame in (grey, moved):
    background.apply(frame)
cv2.fastNlMeansDenoising(grey, None, 10, 3, 5)
cv2.ocl.finish()
