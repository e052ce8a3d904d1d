"""The four programs of the FreeTensor paper, in PyTorch. Their C is in bench/suite/kernels."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class Case:
    sizes: dict[str, int]
    inputs: list[Tensor]
    # Ways to write it in PyTorch. The first is the direct one, which follows the definition.
    formulations: list[Callable[..., Tensor]]
    has_gradient: bool = True


def subdivnet_gathered(adjacent: Tensor, x: Tensor, w: Tensor) -> Tensor:
    near = x.index_select(0, adjacent.flatten()).unflatten(0, (-1, 3))
    around = (near - near.roll(-1, 1)).abs().sum(1)
    away = (near - x[:, None]).abs().sum(1)
    return torch.cat([x, near.sum(1), around, away], 1) @ w.flatten(0, 1)


def subdivnet(faces: int) -> Case:
    adjacent = torch.randint(faces, (faces, 3), dtype=torch.int32)
    inputs = [adjacent, torch.randn(faces, 13), torch.randn(4, 13, 64)]
    return Case({"faces": faces}, inputs, [subdivnet_gathered])


REACH = 32
WINDOW = 2 * REACH + 1


def longformer_windows(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    def head(q: Tensor, k: Tensor, v: Tensor, dilation: int) -> Tensor:
        pad = REACH * dilation
        k, v = (
            F.pad(x, (0, 0, pad, pad)).unfold(0, 2 * pad + 1, 1)[..., ::dilation] for x in (k, v)
        )
        weights = (q[:, None] @ k).softmax(-1) * q.shape[-1] ** -0.5
        return (weights @ v.mT)[:, 0]

    return torch.stack(
        [head(*x, 4 if h < 2 else 1) for h, x in enumerate(zip(q, k, v, strict=True))]
    )


def longformer_blocks(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """As the model's authors do: dense products of overlapping blocks, of which a band is kept."""

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        n, span = q.shape[1], 3 * REACH
        spare = -n % REACH
        q = F.pad(q, (0, 0, 0, spare)).unflatten(1, (-1, REACH))
        k, v = (F.pad(x, (0, 0, REACH, REACH + spare)).unfold(1, span, REACH) for x in (k, v))
        ahead = torch.arange(span) - torch.arange(REACH)[:, None]
        scores = (q @ k).masked_fill((ahead < 0) | (ahead >= WINDOW), -torch.inf)
        return ((scores.softmax(-1) * q.shape[-1] ** -0.5) @ v.mT).flatten(1, 2)[:, :n]

    (q2, q), (k2, k), (v2, v) = (x.split([2, len(x) - 2]) for x in (q, k, v))
    phases = (x.unflatten(1, (-1, 4)).transpose(1, 2).flatten(0, 1) for x in (q2, k2, v2))
    dilated = attend(*phases).unflatten(0, (2, 4)).transpose(1, 2).flatten(1, 2)
    return torch.cat([dilated, attend(q, k, v)])


def longformer(n: int) -> Case:
    inputs = [torch.randn(8, n, 512) / 4 for _ in "qkv"]
    return Case({"heads": 8, "n": n, "d": 512}, inputs, [longformer_windows, longformer_blocks])


def softras_broadcast(vertices: Tensor, corners: Tensor) -> Tensor:
    steps = torch.arange(64) * (1 / 63)
    start = vertices[corners][..., None, None]
    edge = start.roll(-1, 1) - start
    px, py = steps[:, None] - start[:, :, 0], steps - start[:, :, 1]
    ex, ey = edge[:, :, 0], edge[:, :, 1]
    along = ((px * ex + py * ey) / (ex * ex + ey * ey + 1e-12)).clamp(0, 1)
    nearest = ((px - along * ex).square() + (py - along * ey).square()).amin(1)
    inside = (px * ey < py * ex).all(1)
    return (torch.where(inside, nearest, -nearest) * 1e4).sigmoid()


def softras(faces: int) -> Case:
    points = faces // 2 + 2
    corners = torch.rand(faces, points).topk(3).indices.int()
    inputs = [torch.rand(points, 3), corners]
    return Case({"points": points, "faces": faces}, inputs, [softras_broadcast])


def gat_weights(
    start: Tensor, neighbour: Tensor, h: Tensor, attend: Tensor
) -> tuple[Tensor, Tensor]:
    """Each edge's weight, and its node."""
    node = torch.repeat_interleave(start.diff().long(), output_size=len(neighbour))
    left, right = attend @ h.T
    score = F.leaky_relu(left.index_select(0, neighbour) + right.index_select(0, node), 0.1)
    most = torch.full_like(left, -torch.inf).scatter_reduce(0, node, score, "amax")
    weight = (score - most.index_select(0, node)).exp()
    total = torch.zeros_like(left).index_add(0, node, weight)
    return weight / total.index_select(0, node), node


def gat_scattered(start: Tensor, neighbour: Tensor, x: Tensor, w: Tensor, attend: Tensor) -> Tensor:
    h = x @ w
    weight, node = gat_weights(start, neighbour, h, attend)
    return torch.zeros_like(h).index_add(0, node, weight[:, None] * h.index_select(0, neighbour))


def gat_bags(start: Tensor, neighbour: Tensor, x: Tensor, w: Tensor, attend: Tensor) -> Tensor:
    """With a library kernel for the sparse product."""
    h = x @ w
    weight, _ = gat_weights(start, neighbour, h, attend)
    return F.embedding_bag(neighbour, h, start[:-1], mode="sum", per_sample_weights=weight)


def gat(nodes: int) -> Case:
    edges = 16 * nodes
    ends = torch.randint(nodes, (edges,)).bincount(minlength=nodes).cumsum(0)
    graph = [F.pad(ends, (1, 0)).int(), torch.randint(nodes, (edges,), dtype=torch.int32)]
    inputs = [*graph, torch.randn(nodes, 32), torch.randn(32, 32) / 6, torch.randn(2, 32) / 6]
    return Case({"nodes": nodes, "edges": edges}, inputs, [gat_scattered, gat_bags], False)


# Each with the size that the suite gives it.
PROGRAMS = {
    "subdivnet": (subdivnet, 32000),
    "longformer": (longformer, 2000),
    "softras": (softras, 512),
    "gat": (gat, 50000),
}
