"""Trains a graph network to tell two communities apart, through an operator that is written in C.

Each node's own features are mostly noise, so the model must learn to listen to its neighbours.
"""

import torch

import finetile as ft

# The neighbours' features, weighted by a softmax of their scores. The graph is in CSR form.
attend = ft.torch_function("""
void attend(int nodes, int edges, int width, const int start[nodes + 1], const int neighbour[edges],
            const float score[nodes], const float x[nodes][width], float y[nodes][width]) {
  for (int i = 0; i < nodes; i++) {
    float total = 1e-6f;
    for (int e = start[i]; e < start[i + 1]; e++)
      total += expf(score[neighbour[e]]);
    for (int e = start[i]; e < start[i + 1]; e++)
      for (int c = 0; c < width; c++)
        y[i][c] += expf(score[neighbour[e]]) / total * x[neighbour[e]][c];
  }
}""")


class Network(torch.nn.Module):
    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.embed = torch.nn.Linear(features, width)
        self.score = torch.nn.Linear(width, 1)
        self.classify = torch.nn.Linear(width, 2)

    def forward(
        self, start: torch.Tensor, neighbour: torch.Tensor, x: torch.Tensor
    ) -> torch.Tensor:
        h = self.embed(x).tanh()
        return self.classify(attend(start, neighbour, self.score(h).tanh()[:, 0], h))


def main() -> None:
    torch.manual_seed(0)
    nodes, features = 1000, 8
    community = torch.arange(nodes) % 2
    x = torch.randn(nodes, features) + 0.4 * community[:, None]
    chance = torch.where(community[:, None] == community, 0.04, 0.004)
    graph = torch.rand(nodes, nodes) < chance
    start = torch.nn.functional.pad(graph.sum(1).cumsum(0), (1, 0)).int()
    neighbour = graph.nonzero()[:, 1].int()

    network = Network(features, 16)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
    known, unknown = slice(nodes // 2), slice(nodes // 2, nodes)
    for step in range(101):
        logits = network(start, neighbour, x)
        loss = torch.nn.functional.cross_entropy(logits[known], community[known])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            accuracy = (logits.argmax(1) == community)[unknown].float().mean()
            print(f"step {step:3}: loss {loss.item():.3f}, accuracy on other nodes {accuracy:.1%}")


if __name__ == "__main__":
    main()
