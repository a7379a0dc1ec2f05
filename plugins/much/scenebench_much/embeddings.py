"""What the region classifier's MLP is fed: a caption's text in three ways, or LSTM-S's state."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import Captions, InputError, Setup, Vocabulary

from .region_classifier import CaptionMlp, MlpOptions

WORDS = 32  # of a caption's first tokens are read


class _Text(CaptionMlp):
    def read(self, captions: Captions) -> Tensor:
        """Word ids, then `Vocabulary.PAD`, without the end marker."""
        words = captions.words.masked_fill(captions.words == Vocabulary.EOS, Vocabulary.PAD)
        return functional.pad(words, (0, WORDS - words.shape[1]), value=Vocabulary.PAD)


def _documents(rows: Tensor) -> list[list[int]]:
    return [[word for word in row if word != Vocabulary.PAD] for row in rows.tolist()]


class TfIdf(_Text):
    """Each training caption is one document. Vectors have unit length."""

    idf: Tensor

    def __init__(self, options: MlpOptions, setup: Setup) -> None:
        super().__init__(options, setup, len(setup.vocabulary))
        self.register_buffer("idf", torch.zeros(len(setup.vocabulary)))

    def study(self, rows: Tensor) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        words = _documents(rows)
        self.idf.zero_()  # a word that no training caption has tells nothing
        if any(words):
            fitted = TfidfVectorizer(analyzer=list).fit(words)
            for word, column in fitted.vocabulary_.items():
                self.idf[word] = float(fitted.idf_[column])

    def embed(self, rows: Tensor) -> Tensor:
        weights = self.idf.new_zeros(len(rows), len(self.idf)).scatter_add(1, rows, self.idf[rows])
        return functional.normalize(weights)


@dataclass(frozen=True, kw_only=True)
class Word2VecOptions(MlpOptions):
    width: int = 300
    passes: int = 20  # of skip-gram over the training captions


class Word2Vec(_Text):
    """The mean of skip-gram vectors that are fitted on the training captions."""

    options: Word2VecOptions
    vectors: Tensor

    def __init__(self, options: Word2VecOptions, setup: Setup) -> None:
        super().__init__(options, setup, options.width)
        self.register_buffer("vectors", torch.zeros(len(setup.vocabulary), options.width))

    def study(self, rows: Tensor) -> None:
        from .skip_gram import fit_vectors

        self.vectors.zero_()
        if len(seen := torch.unique(rows[rows != Vocabulary.PAD]).cpu()):
            size, width = self.vectors.shape
            seed = int(torch.randint(2**31, ()))
            fitted = fit_vectors(rows.cpu().numpy(), size, width, self.options.passes, seed)
            vectors = torch.from_numpy(fitted)[seen].to(self.vectors)
            # Their offset and scale vary with the corpus, and the MLP's first steps suit neither.
            self.vectors[seen] = (vectors - vectors.mean(0)) / (vectors.std(0, correction=0) + 1e-8)

    def embed(self, rows: Tensor) -> Tensor:
        return functional.embedding_bag(rows, self.vectors, mode="mean", padding_idx=Vocabulary.PAD)


@dataclass(frozen=True, kw_only=True)
class LstmTextOptions(MlpOptions):
    width: int = 512  # of the word vectors and the state
    scene_word: bool = False  # EC-C: read the scene that the decoder named before the words


class LstmText(_Text):
    """The last state of an LSTM that is trained with the MLP."""

    def __init__(self, options: LstmTextOptions, setup: Setup) -> None:
        if options.scene_word and not setup.scene_words:
            raise InputError(
                "lstm-text.scene_word: the decoder names no scene. Use mutual-lstm, or set it "
                "to false."
            )
        self.known, self.scene_word = len(setup.vocabulary), options.scene_word
        self.shape = (self.known + options.scene_word * len(setup.scene_words), options.width)
        super().__init__(options, setup, options.width)

    def read(self, captions: Captions) -> Tensor:
        words = super().read(captions)
        first = torch.full_like(words[:, :1], Vocabulary.SOS)  # so that no caption is empty
        if self.scene_word and captions.scene_probabilities is not None:
            first = self.known + captions.scene_probabilities.argmax(-1, keepdim=True)
        return torch.cat([first, words], dim=1)

    def encoder(self) -> nn.Module:
        return _LastState(*self.shape)


class _LastState(nn.Module):
    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, words: Tensor) -> Tensor:
        lengths = (words != Vocabulary.PAD).sum(-1)
        states: Tensor = self.lstm(self.embedding(words[:, : int(lengths.max())]))[0]
        return states.take_along_dim(lengths[:, None, None] - 1, dim=1)[:, 0]


class DecoderState(CaptionMlp):
    """LSTM-S needs no text encoder: its state at the scene step, standardised, is the input."""

    mean: Tensor
    spread: Tensor

    def __init__(self, options: MlpOptions, setup: Setup) -> None:
        if not setup.state_width:
            raise InputError(
                "decoder-state needs a decoder that hands on its states, such as mutual-lstm. "
                "For any other: --set region_classifier=lstm-text"
            )
        super().__init__(options, setup, setup.state_width)
        self.register_buffer("mean", torch.zeros(setup.state_width))
        self.register_buffer("spread", torch.ones(setup.state_width))

    def read(self, captions: Captions) -> Tensor:
        assert captions.states is not None
        return captions.states.float()

    def study(self, rows: Tensor) -> None:
        self.mean.copy_(rows.mean(0))
        self.spread.copy_(rows.std(0, correction=0) + 1e-3)

    def embed(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.spread
