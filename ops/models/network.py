"""The encoder as torch trains it: the base model's layers, a vector for each emoji, and a head for the three labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from ops.models.vocabulary import BASE, vectors_to_train
from pipeline.classifier.encoder.vocabulary import Vocabulary

DROPOUT = 0.1  # on the embeddings alone: elsewhere it would cost a processor a third of its time


class Network(nn.Module):
    """Word vectors stay frozen, which keeps the languages aligned. They are read in 4 bits, as they will be served."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        base = AutoModel.from_pretrained(BASE, add_pooling_layer=False, hidden_dropout_prob=0.0)
        embeddings = base.embeddings
        self.vocabulary, self.heads = vocabulary, base.config.num_attention_heads
        self.own_vectors = nn.Parameter(torch.from_numpy(vectors_to_train()))
        self.positions = nn.Parameter(
            embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
        )
        self.norm, self.layers = embeddings.LayerNorm, base.encoder.layer
        self.head = nn.Linear(base.config.hidden_size, 3)

    def forward(self, groups: Sequence[Sequence[list[int]]]) -> Tensor:
        """The logits of each text. Within a group, texts have one length; all tokens go through a layer together."""
        shapes = [(len(group), len(group[0])) for group in groups]
        sizes = [count * length for count, length in shapes]
        ids = torch.tensor([token for group in groups for text in group for token in text])
        words = torch.from_numpy(self.vocabulary.vectors(ids.numpy()))
        is_own = ids >= self.vocabulary.size
        words[is_own] = self.own_vectors[ids[is_own] - self.vocabulary.size]
        places = np.concatenate([np.tile(np.arange(length), count) for count, length in shapes])
        hidden = nn.functional.dropout(self.norm(words + self.positions[places]), DROPOUT, self.training)

        for layer in self.layers:
            own = layer.attention.self
            projected = torch.cat([own.query(hidden), own.key(hidden), own.value(hidden)], dim=1)
            attended = [self._attend(part, *shape) for part, shape in zip(projected.split(sizes), shapes, strict=True)]
            hidden = layer.attention.output(torch.cat(attended), hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
        means = [part.view(*shape, -1).mean(dim=1) for part, shape in zip(hidden.split(sizes), shapes, strict=True)]
        return self.head(torch.cat(means)).float()

    def _attend(self, projected: Tensor, count: int, length: int) -> Tensor:
        query, key, value = projected.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4).contiguous()
        weights = (query @ key.transpose(2, 3) * query.shape[-1] ** -0.5).softmax(dim=-1)
        return (weights @ value).transpose(1, 2).reshape(count * length, -1)
