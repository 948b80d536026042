"""What a sentence-transformers folder says to do before and after its transformer.

Whatever would change a vector is either followed or refused, with a ValueError that names it.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy  # its submodules load on first use

type Layer = Callable[[np.ndarray], np.ndarray]

_DEFAULT_LENGTH = 256  # tokens, for a bare export: its tokenizer knows only the architecture's limit
_MAX_LENGTH = 512  # attention costs the square of this

# Each takes the states of the pooled tokens, and their positions from 1.
_POOLING: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cls": lambda states, _: states[0],
    "max": lambda states, _: states.max(axis=0),
    "mean": lambda states, _: states.mean(axis=0, dtype=np.float64),
    "mean_sqrt_len_tokens": lambda states, _: states.sum(axis=0, dtype=np.float64) / np.sqrt(len(states)),
    "weightedmean": lambda states, positions: np.average(states, axis=0, weights=positions),
    "lasttoken": lambda states, _: states[-1],
}
# Before `pooling_mode`, each mode had a flag. Several modes are joined in this order.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_ACTIVATIONS: dict[str, Layer] = {
    "Identity": lambda x: x,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "GELU": lambda x: x * scipy.special.ndtr(x),
    "Sigmoid": lambda x: scipy.special.expit(x),
    "SiLU": lambda x: x * scipy.special.expit(x),
}


@dataclass
class SentenceConfig:
    max_length: int
    pooling: list[str]
    layers: list[Layer] = field(default_factory=list)
    prompt: str = ""
    pools_prompt: bool = True
    lowercase: bool = False
    n_dimensions: int | None = None

    @classmethod
    def read(cls, folder: Path, is_pooled: bool) -> Self:
        """A graph that `is_pooled` gives a vector per text, so the later modules are inside it."""
        model = _json(folder / "config_sentence_transformers.json")
        _require(model, model_type="SentenceTransformer")
        architecture, modules = _json(folder / "config.json"), _modules(folder)
        kinds = [kind for kind, _ in modules]
        if kinds[:1] != ["Transformer"] or not (is_pooled or kinds[1:2] == ["Pooling"]):
            raise ValueError(f"its modules are {', '.join(kinds)}; the first must be Transformer and Pooling")
        transformer = _transformer_settings(modules[0][1])
        pooling = _json(dict(modules).get("Pooling", folder / "1_Pooling") / "config.json")
        is_listed = (folder / "modules.json").is_file()
        if is_listed and not (pooling or is_pooled):
            raise ValueError("its Pooling module has no config.json")

        tokenizer = transformer.get("processor_kwargs") or transformer.get("tokenizer_args") or {}
        length = (
            tokenizer.get("model_max_length")
            or transformer.get("max_seq_length")
            or _json(folder / "tokenizer_config.json").get("model_max_length")
            or _DEFAULT_LENGTH
        )
        limit = _MAX_LENGTH if is_listed or pooling or transformer else _DEFAULT_LENGTH
        if (n_positions := architecture.get("max_position_embeddings") or 0) > 0:
            limit = min(limit, n_positions)
        is_causal = architecture.get("is_causal", True) and any(
            name.endswith("ForCausalLM") for name in architecture.get("architectures") or ()
        )
        config = cls(
            max_length=int(min(length, limit)),
            pooling=["lasttoken"] if is_causal and not pooling else _pooling_modes(pooling),
            layers=[] if is_pooled else [_layer(*module) for module in modules[2:]],
            prompt=(model.get("prompts") or {}).get(model.get("default_prompt_name")) or "",
            pools_prompt=pooling.get("include_prompt", True),
            lowercase=bool(transformer.get("do_lower_case")),
            n_dimensions=model.get("truncate_dim"),
        )
        if is_pooled and config.prompt and not config.pools_prompt:
            raise ValueError("it sets include_prompt to false, but its graph pools every token")
        return config

    @classmethod
    def read_basic(cls, folder: Path) -> Self:
        """Only the pooling flags and `max_seq_length`, which is how models in file format 1 were fitted."""
        pooling = _json(folder / "1_Pooling/config.json")
        length = _json(folder / "sentence_bert_config.json").get("max_seq_length") or _DEFAULT_LENGTH
        limit = _json(folder / "tokenizer_config.json").get("model_max_length") or _MAX_LENGTH
        return cls(min(length, limit, _MAX_LENGTH), _pooling_modes(pooling | {"pooling_mode": None}))

    def vector(self, output: np.ndarray, n_prompt_tokens: int) -> np.ndarray:
        """The unit vector of one text, from the graph's state for each token or its pooled vector."""
        if output.ndim == 2:
            start = 0 if self.pools_prompt else min(n_prompt_tokens, len(output) - 1)
            positions = np.arange(start, len(output)) + 1.0
            output = np.concatenate([_POOLING[mode](output[start:], positions) for mode in self.pooling])
        vector = output.astype(np.float64)
        for layer in self.layers:
            vector = layer(vector)
        return unit(vector[: self.n_dimensions])


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.sqrt(np.square(vector).sum()) or 1)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _require(settings: dict[str, Any], **supported: Any) -> None:
    for name, value in supported.items():
        if settings.get(name) and settings[name] != value:
            raise ValueError(f"{name}={settings[name]!r} is not supported")


def _modules(folder: Path) -> list[tuple[str, Path]]:
    """Each module's class and folder. The library moves its classes between releases, so their paths vary."""
    modules = []
    for module in _json(folder / "modules.json"):
        kind = module["type"]
        is_built_in = kind.startswith("sentence_transformers.")
        modules.append((kind.rpartition(".")[2] if is_built_in else kind, folder / module["path"]))
    return modules or [("Transformer", folder), ("Pooling", folder / "1_Pooling")]


def _transformer_settings(folder: Path) -> dict[str, Any]:
    """Early releases named the file after the architecture."""
    settings = _json(min(folder.glob("sentence_*_config.json"), default=folder / "sentence_bert_config.json"))
    _require(
        settings,
        transformer_task="feature-extraction",
        module_output_name="token_embeddings",
        processing_kwargs=None,
        query_expansion=None,
    )
    modalities = settings.get("modality_config") or {}
    if "message" in modalities:
        raise ValueError("it wraps texts in a chat template, which is not supported")
    _require(modalities.get("text", {}), method="forward", method_output_name="last_hidden_state")
    return settings


def _pooling_modes(settings: dict[str, Any]) -> list[str]:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if settings.get(flag)]
    modes = settings.get("pooling_mode") or flagged or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    for mode in modes:
        if mode not in _POOLING:
            raise ValueError(f"it pools by {mode}, not by one of {', '.join(_POOLING)}")
    return modes


def _layer(kind: str, folder: Path) -> Layer:
    settings = _json(folder / "config.json")
    _require(settings, module_input_name="sentence_embedding", module_output_name="sentence_embedding")
    match kind:
        case "Normalize":
            return unit
        case "Dropout":
            return _ACTIVATIONS["Identity"]
        case "Dense":
            return _dense(settings, _weights(folder))
        case "LayerNorm":
            norm = _weights(folder)
            return lambda x: (
                (x - x.mean()) / np.sqrt(x.var() + 1e-5) * norm["norm.weight"] + norm["norm.bias"]
            )
    raise ValueError(f"its module {kind} is not supported")


def _weights(folder: Path) -> dict[str, np.ndarray]:
    from safetensors.numpy import load_file

    if not (path := folder / "model.safetensors").is_file():
        raise ValueError(f"its module {folder.name} has no model.safetensors")
    return {name: array.astype(np.float64) for name, array in load_file(path).items()}


def _dense(settings: dict[str, Any], weights: dict[str, np.ndarray]) -> Layer:
    name = settings.get("activation_function", "torch.nn.Tanh")
    activation = _ACTIVATIONS.get(name.rpartition(".")[2])
    if not activation or not name.startswith("torch."):
        raise ValueError(f"its Dense module's activation {name} is not supported")

    def times(matrix: str, x: np.ndarray) -> np.ndarray:
        return np.einsum("ij,j", weights[matrix], x)  # BLAS's sums would depend on its number of threads

    def dense(x: np.ndarray) -> np.ndarray:
        y = activation(times("linear.weight", x) + weights.get("linear.bias", 0))
        if not settings.get("use_residual"):
            return y
        return y + (times("residual.weight", x) if "residual.weight" in weights else x)

    return dense
