"""The networks in Flax. Each maps [time, rows] of steps and a state to nats and the next state."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from latentd.chorale.music.frames import ALTO, BASS, SOPRANO
from latentd.chorale.network import features, sketcher
from latentd.chorale.network.chords import N_HEAD_LAYERS, N_LAYERS, WIDTH
from latentd.chorale.network.features import (
    INTERVALS,
    MOTIONS,
    N_INTERVALS,
    N_MOTIONS,
    N_TOKENS,
    ORDER,
    SILENT,
)
from latentd_train.chorale.examples import Steps
from latentd_train.chorale.literal import SYMBOLS, TokenSteps
from latentd_train.chorale.sketches import SketchSteps

_DROPOUT, _LIGHT_DROPOUT = 0.45, 0.25
State = tuple[jax.Array, ...]  # For each layer, [2, rows, width]: its output and its cell


class Layers(nn.Module):
    """What the networks are built from."""

    training: bool = False

    def narrow(self, array: jax.Array) -> jax.Array:
        """Training multiplies in bfloat16, which saves a quarter of its time on a recent CPU."""
        return array.astype(jnp.bfloat16 if self.training else jnp.float32)

    def product(self, inputs: jax.Array, kernel: jax.Array) -> jax.Array:
        return _product(self.narrow(inputs), self.narrow(kernel))

    def kernel(self, name: str, n_inputs: int, n_outputs: int) -> jax.Array:
        return self.param(f"{name}_kernel", nn.initializers.lecun_normal(), (n_inputs, n_outputs))

    def dense(self, name: str, inputs: jax.Array, n_outputs: int) -> jax.Array:
        bias = self.param(f"{name}_bias", nn.initializers.zeros, (n_outputs,))
        return self.product(inputs, self.kernel(name, inputs.shape[-1], n_outputs)) + bias

    def embed(self, name: str, columns: Any, sizes: tuple[int, ...]) -> jax.Array:
        """The sum of a vector for each column. As a product, since a gather's gradient is slow."""
        table = self.param(f"{name}_table", nn.initializers.normal(0.1), (sum(sizes), WIDTH))
        owners = np.repeat(np.arange(len(sizes)), sizes)
        values = np.concatenate([np.arange(size) for size in sizes])
        spread = self.product(columns, jnp.asarray(np.eye(len(sizes))[:, owners]))
        return self.product(spread == values, table)

    def dropout(self, inputs: jax.Array, rate: float, shared: tuple[int, ...] = ()) -> jax.Array:
        return nn.Dropout(rate, shared, deterministic=not self.training)(inputs)

    def lstm(
        self, name: str, inputs: jax.Array, first: Any, state: jax.Array, weight_dropout: float = 0.0
    ) -> tuple[jax.Array, jax.Array]:
        """Unlike nn.RNN, it takes the inputs' product out of the loop, and starts afresh with each piece."""
        width = state.shape[-1]
        recurrent = self.narrow(self.dropout(self.kernel(f"{name}_state", width, 4 * width), weight_dropout))

        def step(carry: Any, row: Any) -> tuple[Any, jax.Array]:
            driven, kept = row
            output, cell = (kept[:, None] * part for part in carry)
            enter, keep, show, new = jnp.split(driven + self.product(output, recurrent), 4, axis=-1)
            cell = _sigmoid(keep + 1) * cell + _sigmoid(enter) * jnp.tanh(new)
            output = _sigmoid(show) * jnp.tanh(cell)
            return (output, cell), output

        last, outputs = jax.lax.scan(step, tuple(state), (self.dense(name, inputs, 4 * width), ~first))
        return outputs, jnp.stack(last)


class ChordLstm(Layers):
    """The default. network/chords.py is the same in NumPy, a step at a time."""

    n_layers, width = N_LAYERS, WIDTH

    @nn.compact
    def __call__(self, steps: Steps, state: State) -> tuple[jax.Array, State]:
        signal, outputs, after = self.embed("heard", steps.heard, features.STEP_SIZES), [], []
        signal = self.dropout(signal, _LIGHT_DROPOUT)
        for layer, before in enumerate(state):
            signal, last = self.lstm(f"lstm{layer}", signal, steps.first, before, _DROPOUT)
            signal = self.dropout(signal, _DROPOUT)
            outputs.append(signal)
            after.append(last)
        context = self.dense("context", jnp.concatenate(outputs, axis=-1), 2 * WIDTH)

        pace = context[..., :WIDTH] + self.embed("offer", steps.offer[..., 4:], features.WAIT_SIZES)
        wait_logits = self.dense("wait", nn.relu(pace), features.MAX_WAIT)

        moment = context[..., WIDTH:] + self.embed("moment", steps.moment, features.MOMENT_SIZES)
        hidden = nn.relu(moment[..., None, :] + self.embed("voice", steps.voices, features.VOICE_SIZES))
        for layer in range(N_HEAD_LAYERS):
            hidden += nn.relu(self.dense(f"head{layer}", self.dropout(hidden, _LIGHT_DROPOUT, (-2,)), WIDTH))
        logits = _token_logits(
            self.dense("scores", self.dropout(hidden, _LIGHT_DROPOUT, (-2,)), features.N_SCORES), steps
        )
        return _nats(wait_logits, steps.wait - 1) + _nats(logits, steps.tokens).sum(axis=-1), tuple(after)


class BachBot(Layers):
    """The original, on the literal tokens."""

    n_layers, width = 3, 256

    @nn.compact
    def __call__(self, steps: TokenSteps, state: State) -> tuple[jax.Array, State]:
        table = self.param("symbols_table", nn.initializers.normal(1), (len(SYMBOLS), 32))
        signal, after = table[steps.heard], []
        for layer, before in enumerate(state):
            signal, last = self.lstm(f"lstm{layer}", signal, steps.first, before)
            signal = self.dropout(nn.standardize(signal), 0.3)
            after.append(last)
        return _nats(self.dense("symbols", signal, len(SYMBOLS)), steps.tokens), tuple(after)


class SketchLstm(Layers):
    """network/sketcher.py is the same in NumPy. It reads both ways, so it carries no state over."""

    n_layers, width = 1, sketcher.WIDTH // 2

    @nn.compact
    def __call__(self, steps: SketchSteps, state: State) -> tuple[jax.Array, State]:
        signal = self.dropout(self.embed("melody", steps.melody, sketcher.INPUT_SIZES), _LIGHT_DROPOUT)
        last = jnp.roll(steps.first, -1, axis=0)
        for layer in range(sketcher.N_LAYERS):
            onward, _ = self.lstm(f"onward{layer}", signal, steps.first, state[0], _DROPOUT)
            back, _ = self.lstm(f"back{layer}", signal[::-1], last[::-1], state[0], _DROPOUT)
            signal += self.dropout(jnp.concatenate([onward, back[::-1]], axis=-1), _DROPOUT)
        hidden = self.dropout(nn.relu(self.dense("hidden", signal, sketcher.WIDTH)), _LIGHT_DROPOUT)
        logits = self.dense("answers", hidden, int(np.prod(sketcher.ANSWERS)))
        return _nats(logits.reshape(*steps.answers.shape, -1), steps.answers).mean(axis=-1), state


Network = ChordLstm | BachBot | SketchLstm
NETWORKS: dict[str, type[Network]] = {"chords": ChordLstm, "bachbot": BachBot, "sketch": SketchLstm}


def fresh_state(network: Network, n_rows: int) -> State:
    return (jnp.zeros((2, n_rows, network.width)),) * network.n_layers


def _token_logits(scores: jax.Array, steps: Steps) -> jax.Array:
    own, by_motion, by_interval, by_echo = jnp.split(
        scores, np.cumsum([N_TOKENS, N_MOTIONS, 4 * N_INTERVALS]), axis=-1
    )
    chords = steps.voices[..., :4]
    before = chords[..., 0, ORDER]
    tonic = jnp.broadcast_to(steps.tonic[..., None], before.shape)
    anchors = (chords[..., SOPRANO], chords[..., ALTO], chords[..., BASS], tonic)
    # Intervals repeat at the octave, so they are summed for twelve pitches and a rest, and then spread.
    classes = jnp.asarray(INTERVALS[:, [*range(12), SILENT]])
    first, *others = (
        jnp.take_along_axis(part, classes[anchor], axis=-1, mode="promise_in_bounds")
        for part, anchor in zip(jnp.split(by_interval, 4, axis=-1), anchors, strict=True)
    )
    by_class = sum(others, first)
    logits = own[..., :-1] + by_class @ np.eye(N_INTERVALS, dtype=np.float32)[:, INTERVALS[0]]
    logits += jnp.take_along_axis(by_motion, jnp.asarray(MOTIONS)[before], axis=-1, mode="promise_in_bounds")
    logits += by_echo * nn.one_hot(steps.offer[..., ORDER], SILENT + 1)
    again = own[..., -1:] + (logits * nn.one_hot(before, SILENT + 1)).sum(axis=-1, keepdims=True)
    return jnp.concatenate([logits, again], axis=-1)


def _nats(logits: jax.Array, answers: Any) -> jax.Array:
    """An answer of -1 costs nothing."""
    return optax.softmax_cross_entropy(logits, nn.one_hot(answers, logits.shape[-1]))


def _sigmoid(x: jax.Array) -> jax.Array:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)


@jax.custom_vjp
def _product(inputs: jax.Array, kernel: jax.Array) -> jax.Array:
    """Sums in float32. Left to itself, the gradient would multiply in float32 too."""
    flat = jnp.dot(inputs.reshape(-1, len(kernel)), kernel, preferred_element_type=jnp.float32)
    return flat.reshape(*inputs.shape[:-1], -1)


def _product_gradient(saved: tuple[jax.Array, jax.Array], gradient: jax.Array) -> tuple[jax.Array, jax.Array]:
    inputs, kernel = saved
    gradient = gradient.astype(kernel.dtype)
    by_kernel = _product(inputs.reshape(-1, len(kernel)).T, gradient.reshape(-1, kernel.shape[1]))
    return _product(gradient, kernel.T).astype(inputs.dtype), by_kernel.astype(kernel.dtype)


_product.defvjp(lambda inputs, kernel: (_product(inputs, kernel), (inputs, kernel)), _product_gradient)
