"""How varied a scene's captions are."""

from dataclasses import dataclass

from scenebench import api

SCENEBENCH_API = 1


@dataclass(frozen=True, kw_only=True)
class Variety:
    min_score: float = 0.0  # regions below it are left out

    def measure(self, truth: api.Annotations, predictions: api.Predictions) -> dict[str, float]:
        """Fractions for one scene. A run shows their means over scenes, times 100."""
        rows = zip(predictions.captions, predictions.scores, strict=True)
        captions = [text for text, score in rows if text is not None and score >= self.min_score]
        return {"NAME": len(set(captions)) / len(captions)} if captions else {}


@api.hookimpl
def scenebench_metrics() -> list[api.Metric]:
    return [api.Metric("NAME", "scan-captioning", Variety().measure)]
