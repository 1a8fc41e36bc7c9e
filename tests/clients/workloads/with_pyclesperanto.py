"""pyclesperanto: filters, projections and transforms of a stack, then segmenting and measuring."""

import numpy as np
import pyclesperanto as cle

random = np.random.default_rng(1)
rows, columns = np.mgrid[:32, :40]
spots = [(6, 7), (9, 28), (22, 12), (25, 31), (16, 20)]
cells = sum(200 * np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / 14) for y, x in spots)
picture = cle.push((cells + random.uniform(1, 9, cells.shape)).astype(np.float32))
stack = cle.push(random.integers(0, 4000, (6, 16, 20)).astype(np.uint16))

for image in (picture, stack):
    blurred = cle.gaussian_blur(image, sigma_x=1, sigma_y=1, sigma_z=1)
    for name in ("mean_filter", "median", "variance_filter", "maximum_filter", "top_hat"):
        getattr(cle, name)(image, radius_x=1, radius_y=1)
    for name in ("sobel", "laplace", "gradient_x", "logarithm", "square_root", "transpose_xy"):
        getattr(cle, name)(image)
    cle.add_images_weighted(image, blurred, factor1=0.3, factor2=0.7)
    cle.absolute_difference(image, blurred)
    cle.flip(image)
    cle.histogram(image, num_bins=32)
    cle.mean_of_all_pixels(image)
for name in ("maximum", "mean", "sum", "std"):
    getattr(cle, f"{name}_z_projection")(stack)
cle.crop(stack, start_x=2, start_y=3, width=9, height=7, depth=2)
cle.convolve(picture, cle.push(np.full((3, 3), 1 / 9, np.float32)))
cle.rotate(picture, angle_z=20)
cle.rotate(picture, angle_z=20, interpolate=True)  # These two sample an image.
cle.scale(stack, factor_x=1.5, factor_z=0.75, interpolate=True, resize=True)
cle.gamma_correction(picture, gamma=0.6)
cle.hessian_eigenvalues(picture)
cle.multiply_matrix(picture, cle.transpose_xy(picture))

binary = cle.threshold_otsu(picture)
cle.binary_xor(cle.binary_dilate(binary), cle.binary_erode(binary))
cle.binary_edge_detection(binary)
cle.connected_component_labeling(binary)
labels = cle.voronoi_otsu_labeling(picture, spot_sigma=2, outline_sigma=1)
cle.remove_labels_on_edges(labels)
cle.detect_label_edges(labels)
centroids = cle.centroids_of_labels(labels)
cle.generate_distance_matrix(centroids, centroids)
cle.count_touching_neighbors(cle.generate_touch_matrix(cle.extend_labeling_via_voronoi(labels)))
cle.pull(cle.mean_intensity_map(picture, labels))
