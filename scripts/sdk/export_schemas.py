"""Writes the types of the providers' official SDKs as JSON Schemas: export_schemas.py FOLDER.

Validating with the types themselves proves little: they check lists lazily, and pass unknown keys.
"""

import json
import sys
from pathlib import Path
from typing import Any

from anthropic.types import Message, RawMessageStreamEvent, message_create_params
from google.genai import types
from openai.types.chat import ChatCompletion, ChatCompletionChunk, completion_create_params
from openai.types.responses import Response, ResponseStreamEvent, response_create_params
from pydantic import BaseModel, Field, TypeAdapter


class GeminiRequest(BaseModel):
    """The SDK has a type for each field of this body, but none for the whole."""

    contents: list[types.Content]
    tools: list[types.Tool] = Field(default=[])
    system_instruction: types.Content | None = Field(default=None, alias="systemInstruction")
    tool_config: types.ToolConfig | None = Field(default=None, alias="toolConfig")
    generation_config: types.GenerationConfig | None = Field(default=None, alias="generationConfig")
    continuation_token: str = Field(default="", alias="continuationToken")


TYPES: dict[str, Any] = {
    "Responses-request": response_create_params.ResponseCreateParams,
    "Responses-reply": Response,
    "Responses-event": ResponseStreamEvent,
    "Chat-request": completion_create_params.CompletionCreateParams,
    "Chat-reply": ChatCompletion,
    "Chat-event": ChatCompletionChunk,
    "Messages-request": message_create_params.MessageCreateParams,
    "Messages-reply": Message,
    "Messages-event": RawMessageStreamEvent,
    "Gemini-request": GeminiRequest,
    "Gemini-reply": types.GenerateContentResponse,
    "Gemini-event": types.GenerateContentResponse,
}


def close_objects(schema: Any) -> None:
    if isinstance(schema, list):
        for part in schema:
            close_objects(part)
    elif isinstance(schema, dict):
        if schema.get("type") == "object" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
        close_objects(list(schema.values()))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, sdk_type in TYPES.items():
        schema = TypeAdapter(sdk_type).json_schema()
        close_objects(schema)
        (folder / f"{name}.json").write_text(json.dumps(schema), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
