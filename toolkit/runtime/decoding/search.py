"""Greedy and beam search over a decoding state, with the same results as transformers."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.bundle.manifest import Generation
from toolkit.runtime.decoding.state import NO_TOKEN, DecodingState, Step, by_position

# Called after each step with the unfinished sentences and their [sentences, n] newest tokens.
# It may raise.
Watcher = Callable[[Ids, Ids], None]
Prompts = Sequence[Sequence[int]] | Ids
MAX_BEAMS = 64
# A beam can hardly win once it is so many nats behind another that ends in the same 0, 1, 2 or 3
# tokens, since what follows is then much the same for both. Tuned on newstest2013, with t5-small.
_MARGINS = 1.5, 0.5, 0.2, 0
_STEPS_AT_ONCE = 64  # between looks at whether to stop
POSITIONS_AT_ONCE = 256  # of all rows, where each may get a score for every token


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...]  # without EOS, and of the prompt only a prefix
    score: float  # log-probability / length ** length_penalty
    truncated: bool  # stopped by the length limit and not by EOS
    token_scores: tuple[float, ...] = ()  # each one's log-probability, if they were given
    certainty: float = 0  # a token's mean log-probability, whatever the length penalty
    attention: Floats | None = field(default=None, compare=False)  # see `Aligning`


@dataclass(frozen=True)
class Prefix:
    """The end of a prompt that is the start of the translation.

    Scores are those of the rest, as with transformers' `decoder_input_ids`.
    """

    start: int
    end: int  # the prompt's length
    followers: tuple[Ids, ...] = field(compare=False)  # for each sentence, what may come next

    def first_step(self, scores: Floats, count: int, banned: Ids | None, asked: Ids | None) -> Step:
        """From all [sentences, 1, vocabulary] scores, since a follower may be no candidate."""
        bans = by_position(banned, scores.shape[:2])
        for row, followers, ban in zip(scores[:, 0], self.followers, bans, strict=True):
            allowed = followers[~np.isin(followers, ban)]
            allowed = allowed if len(allowed) else followers  # the prefix overrules the bans
            kept = row[allowed] - log_sum(row[allowed])
            row[:] = -np.inf
            row[allowed] = kept
        return Step.ranking(scores, count, None, asked)


@dataclass(frozen=True)
class Search:
    settings: Generation
    eos: int
    prefix: Prefix | None = field(default=None, kw_only=True)
    prunes: bool = field(default=False, kw_only=True)  # gives up beams that transformers keeps

    def batch_key(self, prompt: Sequence[int]) -> Hashable:
        """Sentences can share a batch only if this is the same for all."""
        return self, len(prompt)

    def joined(self, batch: Sequence["Search"]) -> "Search":
        """One search for a batch, from those of its sentences."""
        if self.prefix is None:
            return self
        followers = tuple(search.prefix.followers[0] for search in batch if search.prefix)
        return replace(self, prefix=replace(self.prefix, followers=followers))

    def run(
        self,
        state: DecodingState,
        prompts: Prompts,
        limits: Sequence[int],
        watch: Watcher = lambda sentences, tokens: None,
    ) -> list[list[Hypothesis]]:
        """Each sentence's hypotheses, best first.

        `prompts` is [sentences, n]: the start token, any forced ones and any prefix. A sentence's
        limit counts its prompt and EOS.
        """
        prompts = np.array(prompts, np.int64)
        fed, at_once = prompts[:, :-1], max(1, POSITIONS_AT_ONCE // len(prompts))
        for start in range(0, fed.shape[1], at_once):
            state.step(fed[:, start : start + at_once])
        search = self._greedy if self.settings.beams == 1 else self._beam
        return search(state, prompts, np.array(limits), watch)

    def _greedy(
        self, state: DecodingState, history: Ids, limits: Ids, watch: Watcher
    ) -> list[list[Hypothesis]]:
        prompt = history.shape[1]
        results: list[list[Hypothesis]] = [[] for _ in history]
        sentences = np.arange(len(history))
        totals = np.zeros(len(history), np.float32)
        while True:
            at_limit = limits <= history.shape[1] + 1
            if steps := self._plain_steps(history, limits):
                tokens, scores = state.write(
                    history[:, -1:], steps, self._banned(history), self.eos
                )
            else:
                tokens, scores = self._candidates(state, history, 1, at_limit)
            history = np.concatenate([history, tokens], axis=1)
            # Summed in order, so that the last bit does not depend on how steps were grouped.
            totals = np.column_stack([totals, scores]).cumsum(axis=1)[:, -1]
            watch(sentences, tokens)
            done = (tokens[:, -1] == self.eos) | at_limit
            if not done.any():
                continue
            for row in done.nonzero()[0]:
                finished = self._finish(history[row], prompt, totals[row], at_limit[row])
                results[sentences[row]].append(finished)
            keep = survivors(done)
            if not len(keep):
                return results
            state.select(keep[:, None])
            sentences, history = sentences[keep], history[keep]
            totals, limits = totals[keep], limits[keep]

    def _plain_steps(self, history: Ids, limits: Ids) -> int:
        """How many of the next steps only take the best token, under bans that stay the same."""
        settings, length = self.settings, history.shape[1]
        if settings.no_repeat_ngram or settings.renormalize or length < settings.min_length:
            return 0
        if self.prefix and length == self.prefix.end:
            return 0
        return min(max(int(limits.min()) - length - 1, 0), _STEPS_AT_ONCE)

    def _beam(
        self, state: DecodingState, history: Ids, limits: Ids, watch: Watcher
    ) -> list[list[Hypothesis]]:
        beams, prompt = self.settings.beams, history.shape[1]
        results: list[list[Hypothesis]] = [[] for _ in history]
        sentences = np.arange(len(history))
        totals = np.zeros((len(history), 1), np.float32)  # [sentences, width]
        while True:
            width, length = totals.shape[1], history.shape[1] + 1
            at_limit = limits <= length
            tokens, scores, order = self._ranked(state, history, totals, at_limit, sentences)
            # From here on, arrays are [sentences, candidates], best first.
            lines, order = np.arange(len(sentences))[:, None], order[:, : 2 * beams]
            parents = lines * width + order // (tokens.shape[1] // width)
            scores, tokens = scores[lines, order], tokens[lines, order]
            ends = (tokens == self.eos) | at_limit[:, None]

            for line, rank in np.argwhere(ends[:, :beams] & np.isfinite(scores[:, :beams])):
                ended = np.append(history[parents[line, rank]], tokens[line, rank])
                finished = results[sentences[line]]
                finished.append(self._finish(ended, prompt, scores[line, rank], at_limit[line]))
                finished.sort(key=lambda hypothesis: -hypothesis.score)
                del finished[beams:]

            going = np.argsort(ends, axis=1, kind="stable")[:, :beams]
            totals = np.where(ends, np.float32(-np.inf), scores)[lines, going]
            tokens, parents = tokens[lines, going], parents[lines, going]
            watch(sentences, tokens[:, :1])
            history = np.dstack([history[parents], tokens])  # [sentences, width, length]
            if self.prunes:
                totals[self._hopeless(history, totals, [results[n] for n in sentences])] = -np.inf
            done = [
                self._settled(results[sentence], best, length, limit)
                for sentence, best, limit in zip(sentences, totals.max(1), limits, strict=True)
            ]
            keep = survivors(np.array(done))
            if not len(keep):
                return results
            state.select(parents[keep])
            history = history[keep].reshape(-1, length)
            sentences, totals, limits = sentences[keep], totals[keep], limits[keep]
            state.need(totals.ravel() != -np.inf)

    def _hopeless(self, history: Ids, totals: Floats, results: list[list[Hypothesis]]) -> Array:
        """[sentences, width]: the beams that are too far behind a live or a finished one."""
        tails = history[:, :, : -len(_MARGINS) : -1]
        shared = (tails[:, :, None] == tails[:, None]).cumprod(axis=3).sum(axis=3)
        least = (totals[:, None] - np.take(_MARGINS, shared)).max(axis=2)
        scores = np.array([finished[0].score if finished else -np.inf for finished in results])
        pace = scores * self._counted(history.shape[2]) ** self.settings.length_penalty
        return totals < np.maximum(least, pace[:, None] - _MARGINS[0])

    def _ranked(
        self, state: DecodingState, history: Ids, totals: Floats, at_limit: Array, sentences: Ids
    ) -> tuple[Ids, Floats, Ids]:
        """[sentences, width * n] next tokens, their totals, and the order in which to take them."""
        count = self.settings.beams + 1  # at most one of a row's candidates is EOS
        tokens, scores = self._candidates(state, history, count, at_limit.repeat(totals.shape[1]))
        scores = (scores + totals.reshape(-1, 1)).reshape(len(totals), -1)
        return tokens.reshape(scores.shape), scores, np.argsort(-scores, axis=1, kind="stable")

    def _settled(self, finished: list[Hypothesis], best: float, length: int, limit: int) -> bool:
        """Whether to give up on a sentence's live beams, the `best` of which has this total."""
        settings = self.settings
        if best == -np.inf:
            return True
        if len(finished) < settings.beams:
            return False
        if settings.early_stopping is True:
            return True
        if settings.early_stopping == "never" and settings.length_penalty > 0:
            length = limit
        return best / self._counted(length) ** settings.length_penalty <= finished[-1].score

    def _candidates(
        self,
        state: DecodingState,
        history: Ids,
        count: int,
        at_limit: Array,
        wanted: Ids | None = None,
    ) -> tuple[Ids, Floats]:
        """The best [rows, count] next tokens that the settings allow, and their scores.

        The [rows, n] `wanted` tokens follow those, however unlikely they are.
        """
        banned = self._banned(history)
        renormalize = self.settings.renormalize and banned is not None
        asked = banned if renormalize else None
        if wanted is not None:
            asked = np.hstack([wanted, by_position(asked, (len(wanted), 1))])[:, None]
        if self.prefix and history.shape[1] == self.prefix.end:
            step = self.prefix.first_step(state.advance(history[:, -1:]), count, banned, asked)
            renormalize = False  # that has been done
        else:
            step = state.step(history[:, -1:], count, banned, asked)
        tokens, scores, extra = step.tokens[:, 0], step.scores[:, 0], step.asked[:, 0]
        if wanted is not None:
            own, extra = np.hsplit(extra, [wanted.shape[1]])
            tokens, scores = np.hstack([tokens, wanted]), np.hstack([scores, own])
        if renormalize:
            # In float32, NumPy's exp and log differ from one processor to another.
            left = 1 - np.exp(extra, dtype=np.float64).sum(axis=1, keepdims=True)
            scores = scores - np.log(np.maximum(left, 1e-7)).astype(np.float32)
        if self.settings.force_eos and at_limit.any():
            tokens[at_limit, 0] = self.eos
            scores[at_limit] = [0] + [-np.inf] * (scores.shape[1] - 1)
        return tokens, scores

    def _banned(self, history: Ids) -> Ids | None:
        """[rows, 1, n] tokens that may not come next, each listed once."""
        settings, (rows, length) = self.settings, history.shape
        always = [*settings.banned, *([self.eos] if length < settings.min_length else [])]
        size = settings.no_repeat_ngram
        if not 0 < size <= length:
            return np.array([[always]]) if always else None
        ngrams = sliding_window_view(history, size, axis=1)  # [rows, ngrams, size]
        repeats = (ngrams[:, :, :-1] == history[:, None, length - size + 1 :]).all(axis=2)
        fixed = np.broadcast_to(np.array(always, np.int64), (rows, len(always)))
        banned = np.sort(np.hstack([fixed, np.where(repeats, ngrams[:, :, -1], NO_TOKEN)]))
        banned[:, 1:][banned[:, 1:] == banned[:, :-1]] = NO_TOKEN
        return banned[:, None]

    def _finish(self, history: Ids, prompt: int, total: float, at_limit: bool) -> Hypothesis:
        ended, length = history[-1] == self.eos, self._counted(len(history))
        start = self.prefix.start if self.prefix else prompt
        return Hypothesis(
            tokens=tuple(history[start : -1 if ended else None].tolist()),
            score=float(total) / length**self.settings.length_penalty,
            truncated=bool(at_limit and (self.settings.force_eos or not ended)),
            certainty=float(total) / length,
        )

    def _counted(self, length: int) -> int:
        """How many of a history's tokens its score is spread over."""
        return length - (self.prefix.end if self.prefix else 1)


def log_sum(scores: Floats) -> np.float32:
    return np.float32(np.logaddexp.reduce(scores, dtype=np.float64))


def survivors(done: Array) -> Ids:
    """The unfinished rows, with the last ones filling the gaps so that few caches move."""
    alive = (~done).nonzero()[0]
    keep = np.arange(len(alive))
    keep[done[: len(alive)]] = alive[alive >= len(alive)]
    return keep
