"""A FastAPI service of notes. It prints its URL, and serves until it is killed."""

import itertools
import socket
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, Form, HTTPException, UploadFile
from fastapi.security import APIKeyHeader
from pydantic import BaseModel


def check_key(key: Annotated[str, Depends(APIKeyHeader(name="X-Key"))]):
    if key != "the-service-key":
        raise HTTPException(401, "wrong key")


class NewNote(BaseModel):
    title: str
    owner: str | None = None


class NotePatch(BaseModel):
    title: str = "Untitled"
    owner: str | None = None


app = FastAPI(dependencies=[Depends(check_key)], generate_unique_id_function=lambda route: route.name)
notes = {}
ids = itertools.count(1)


@app.post("/notes", status_code=201)
def create_note(note: NewNote):
    id = next(ids)
    notes[id] = {"id": id, **note.model_dump()}
    return notes[id]


@app.get("/notes/{id}")
def get_note(id: int):
    if id not in notes:
        raise HTTPException(404, f"there is no note {id}")
    return notes[id]


@app.patch("/notes/{id}")
def update_note(id: int, patch: NotePatch):
    get_note(id).update(patch.model_dump(exclude_unset=True))
    return notes[id]


@app.post("/notes/{id}/files")
async def attach_file(id: int, file: UploadFile, caption: Annotated[str, Form()]):
    get_note(id)
    return {"name": file.filename, "bytes": list(await file.read()), "caption": caption}


@app.delete("/notes/{id}", status_code=204)
def delete_note(id: int):
    del notes[get_note(id)["id"]]


listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
