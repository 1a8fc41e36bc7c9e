"""tinygrad: tensor operations, a step of training a small network, and attention."""

import os

os.environ["DEV"] = "CL"

import numpy as np
from tinygrad import Context, Tensor, dtypes, nn

Tensor.manual_seed(1)
random = np.random.default_rng(1)
a, b = (Tensor(random.uniform(0.1, 2, (24, 32)).astype(np.float32)).realize() for _ in range(2))
whole = Tensor(random.integers(0, 24, (24, 32), np.int32)).realize()

results = [a + b * 2, a / b, a**b, a.maximum(b), (a > b).where(a, -b), a @ b.T, a.T.contiguous()]
for name in ("exp", "log", "sin", "sqrt", "tanh", "sigmoid", "gelu", "erf", "floor", "softmax"):
    results.append(getattr(a, name)())
for name in ("sum", "max", "mean", "std", "argmax", "prod", "cumsum", "logsumexp"):
    results.append(getattr(a, name)(1))
results += [a.sum(), a.triu(), a.flip(0), a.pad((1, 2, 3, 4)), a.cat(b), a[whole[0]]]
results += [a.gather(1, whole), a.sort()[0], a.topk(3)[1], whole[0].one_hot(24)]
results += [whole // 5, whole % 7, (whole << 3) ^ whole, whole.cast(dtypes.uint8) * 17]
results += [(a * 100).cast(dtypes.int64), a.bitcast(dtypes.uint32) >> 9, Tensor.arange(100)]
results += [Tensor.rand(100), Tensor.randn(100), Tensor.randint(100, high=9), Tensor.eye(9)]
results.append(a.reshape(1, 1, 24, 32).interpolate((9, 11)))
query = a.reshape(1, 2, 12, 32)
results.append(query.scaled_dot_product_attention(query, query, is_causal=True).layernorm())
for result in results:
    result.clone().realize()

convolution, norm, linear = nn.Conv2d(1, 4, 3), nn.BatchNorm(4), nn.Linear(100, 10)
optimiser = nn.optim.Adam(nn.state.get_parameters([convolution, norm, linear]))
images = Tensor(random.normal(size=(4, 1, 12, 12)).astype(np.float32))
with Context(TRAINING=1):
    features = norm(convolution(images)).relu().max_pool2d().flatten(1).dropout(0.1)
    loss = linear(features).sparse_categorical_crossentropy(Tensor([1, 7, 3, 0]))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
assert np.isfinite(loss.item())
