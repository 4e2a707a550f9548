"""Defines the routes of the endpoint."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any

import dspy
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from manyways.core.concurrency import cancel
from manyways.programs.policies.base import Decision
from manyways.programs.program import Program
from manyways.programs.task.inputs import from_call
from manyways.programs.task.outputs import report
from manyways.serve.admission import Access, RequestLimits
from manyways.serve.chat import CompletionRequest, CompletionResponse
from manyways.serve.errors import ApiError, explain

_CLIENT_LEFT = 499
_ROUTES = "The routes are POST /v1/chat/completions, GET /v1/models and GET /health."


def create_app(program: Program, name: str, access: Access, limits: RequestLimits) -> FastAPI:
    """Serve `program` as the model `name`."""
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "manyways"}

    async def admit(request: Request) -> None:
        access.check(request.headers)

    api = APIRouter(prefix="/v1", dependencies=[Depends(admit)])

    @api.post("/chat/completions")
    async def complete(request: Request) -> Response:
        try:
            with limits.place():
                return await _answer(program, name, await _read_chat(request, limits), request)
        except ClientDisconnect:
            return Response(status_code=_CLIENT_LEFT)
        except asyncio.CancelledError:  # by a second Ctrl-C, which does not wait for open requests
            return ApiError(503, "server_stopped", "The server was stopped. Try again.").response()
        except Exception as error:
            return explain(error).response()

    @api.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @api.get("/models/{wanted:path}")
    async def model(wanted: str) -> dict[str, Any]:
        if wanted != name:
            raise ApiError(404, "model_not_found", f"The only model here is {name!r}.", param="model")
        return card

    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={ApiError: _refuse, HTTPException: _refuse},
    )
    app.include_router(api)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "open_requests": limits.open_requests}

    return app


async def _read_chat(request: Request, limits: RequestLimits) -> CompletionRequest:
    # A browser sends this type to another site only with that site's consent, which we never give.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise ApiError(415, "unsupported_media_type", "Send the header Content-Type: application/json.")
    return CompletionRequest.parse(await limits.read(request))


async def _answer(program: Program, name: str, chat: CompletionRequest, request: Request) -> Response:
    question = from_call(program.task, chat.inputs(program.task))
    with dspy.context(trace=None):  # else DSPy keeps the latest prompts and replies in memory
        decision = await _while_connected(request, program.solve(question))
    answered = dspy.Prediction(report(program.task, decision, labelled=program.labelled))
    completion = CompletionResponse(name, answered)
    if chat.stream:
        events = completion.events(with_usage=chat.streams_usage)
        return Response(events, media_type="text/event-stream", headers={"cache-control": "no-cache"})
    return Response(completion.whole(), media_type="application/json")


async def _while_connected(request: Request, job: Coroutine[Any, Any, Decision]) -> Decision:
    """Run `job`, and cancel it if the client disconnects: the only event that can follow the body."""
    work, left = asyncio.ensure_future(job), asyncio.ensure_future(request.receive())
    tasks: list[asyncio.Future[Any]] = [work, left]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return work.result()
    finally:
        await cancel(tasks)


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = error.detail.lower().replace(" ", "_")
        error = ApiError(error.status_code, code, f"{error.detail}. {_ROUTES}", headers=error.headers)
    return explain(error).response()
