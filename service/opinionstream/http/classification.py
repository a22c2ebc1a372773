"""POST /classify, and the same in Hugging Face's shapes at POST /predict."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Annotated, Any, Literal, Self, TypeAlias

import msgspec
from fastapi import HTTPException, Response
from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, model_validator

from opinionstream.engine import Engine
from opinionstream.errors import UserError
from opinionstream.http.access import Need
from opinionstream.http.api import Api, json_response
from opinionstream.http.bodies import Many, Shape, Text
from opinionstream.records import Prediction, Record

ModelName: TypeAlias = Literal["streaming", "retrained"]

_TEXTS_AT_ONCE = 100
"""Other requests and the stream get their turn at the engine between such slices."""

_ids = map("http-{}".format, count(1))


class ClassifyRequest(Shape):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"text": "Landed early, lovely crew :)", "explain": True}],
            "oneOf": [
                {"required": ["text"], "properties": {"text": {"type": "string"}}},
                {"required": ["texts"], "properties": {"texts": {"type": "array"}}},
            ],
        }
    )

    text: Text | None = None
    texts: Many[Text] | None = None
    explain: StrictBool = False
    """Add the words that decided."""
    model: ModelName = "streaming"
    """`retrained` is the promoted offline model."""

    @model_validator(mode="after")
    def _one_or_many(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError('give either "text" or "texts"')
        return self


class Word(Shape):
    word: str
    label: str
    """The class that the word speaks for."""
    weight: float
    start: int
    """Where the word stands in the text, in Unicode code points."""
    end: int


class Classified(Shape):
    id: str
    """Made up for this answer. To correct the prediction, send /feedback the text."""
    label: str
    confidence: float
    scores: dict[str, float]
    coverage: float
    """The share of the text's words that the model knew."""
    model_version: int
    words: list[Word] = Field([])
    """Only with `explain`."""


class ClassifiedMany(Shape):
    predictions: list[Classified]


class PredictParameters(Shape):
    top_k: int | None = Field(None, ge=1)
    """Keep this many classes. Unset: all."""


class PredictRequest(Shape):
    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": "Lost my bag again"}]})

    inputs: Annotated[
        Many[Text],
        BeforeValidator(
            lambda inputs: [inputs] if isinstance(inputs, str) else inputs,
            json_schema_input_type=Text | Many[Text],
        ),
    ]
    parameters: PredictParameters | None = None


class LabelScore(Shape):
    label: str
    score: float


def add_routes(api: Api) -> None:
    @api.post(
        "/classify",
        Need.READ,
        response_model=Classified | ClassifiedMany,
        problems={409: "No retrained model has been promoted."},
        tags=["Classify"],
    )
    def classify(body: ClassifyRequest) -> Response:
        """Label one text or many. The model learns nothing from them."""
        texts = body.texts or [] if body.text is None else [body.text]
        score = _explanations if body.explain else _predictions
        try:
            answers = list(score(api.engine(), texts, body.model))
        except UserError as error:
            raise HTTPException(409, str(error)) from None
        return json_response({"predictions": answers} if body.text is None else answers[0])

    @api.post("/predict", Need.READ, response_model=list[list[LabelScore]], tags=["Classify"])
    def predict(body: PredictRequest) -> Response:
        """Hugging Face's text classification: for each input, its classes from likeliest down."""
        top_k = body.parameters.top_k if body.parameters else None
        predictions = _predictions(api.engine(), body.inputs, "streaming")
        return json_response([_ranking(prediction)[:top_k] for prediction in predictions])


def _predictions(engine: Engine, texts: Sequence[str], model: ModelName) -> Iterator[Prediction]:
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        records = [Record(text, next(_ids)) for text in texts[start : start + _TEXTS_AT_ONCE]]
        yield from engine.classify(records, model).messages()


def _explanations(engine: Engine, texts: Sequence[str], model: ModelName) -> Iterator[object]:
    for text in texts:
        prediction, words = engine.explain(text, model)
        evidence = [word._asdict() for word in words]
        yield msgspec.to_builtins(prediction) | {"id": next(_ids), "words": evidence}


def _ranking(prediction: Prediction) -> list[dict[str, Any]]:
    ranked = sorted(prediction.scores.items(), key=lambda item: -item[1])
    return [{"label": label, "score": score} for label, score in ranked]
