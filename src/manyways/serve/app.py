"""Defines the routes of the endpoint."""

import asyncio
import json
import time
from collections.abc import Coroutine
from typing import Any

import dspy
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from manyways.api.modules.serving import ModuleRunner
from manyways.core.concurrency import cancel
from manyways.programs.program import Program
from manyways.programs.task.outputs import report
from manyways.serve.admission import Access, RequestLimits
from manyways.serve.chat import CompletionRequest
from manyways.serve.conversation import Answer, ClientRequest, as_text, checked
from manyways.serve.dspy_call import DspyCall
from manyways.serve.errors import ApiError, explain
from manyways.serve.metrics import Metrics
from manyways.serve.responses import ResponseRequest

_APIS: dict[str, type[ClientRequest]] = {
    "/v1/chat/completions": CompletionRequest,
    "/v1/responses": ResponseRequest,
}
_ROUTES = f"The routes are POST {' and '.join(_APIS)}, and GET /v1/models, /metrics and /health."


def create_app(program: Program | ModuleRunner, name: str, access: Access, limits: RequestLimits) -> FastAPI:
    """Serve `program` as the model `name`."""
    card = {"id": name, "object": "model", "created": int(time.time()), "owned_by": "manyways"}
    last = program if isinstance(program, Program) else program.programs[-1]
    metrics = Metrics(last.spec, program.roles.engine)

    async def admit(request: Request) -> None:
        access.check(request.headers)

    async def ask(request: Request) -> Response:
        route = request.scope["route"].path
        with metrics.duration.labels(route).time():
            try:
                await admit(request)
                with limits.place():
                    asked = _APIS[route].parse(await _read_json(request, limits))
                    response = await _answer(program, name, asked, request, metrics)
            except (Exception, asyncio.CancelledError) as error:
                response = explain(error).response()
        metrics.requests.labels(route, response.status_code).inc()
        return response

    api = APIRouter(dependencies=[Depends(admit)])

    @api.get("/metrics")
    async def scrape() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @api.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @api.get("/v1/models/{wanted:path}")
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
    for route in _APIS:
        app.post(route)(ask)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "open_requests": limits.open_requests}

    return app


async def _read_json(request: Request, limits: RequestLimits) -> bytes:
    # A browser sends this type to another site only with that site's consent, which we never give.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise ApiError(415, "unsupported_media_type", "Send the header Content-Type: application/json.")
    return await limits.read(request)


async def _answer(
    program: Program | ModuleRunner, name: str, asked: ClientRequest, request: Request, metrics: Metrics
) -> Response:
    call = DspyCall.read(asked.conversation(), program.task, is_module=isinstance(program, ModuleRunner))
    inputs = call.inputs if call else asked.inputs(program.task)
    with dspy.context(trace=None):  # else DSPy keeps the latest prompts and replies in memory
        prediction = await _while_connected(request, _predict(program, inputs))
    metrics.count(prediction)
    text = None if prediction.answer is None else as_text(prediction.answer)
    answer = Answer(name, prediction, call.reply(prediction) if call else text)
    if asked.stream:
        events = asked.events(answer)
        return Response(events, media_type="text/event-stream", headers={"cache-control": "no-cache"})
    return Response(json.dumps(asked.whole(answer)), media_type="application/json")


async def _predict(program: Program | ModuleRunner, inputs: dict[str, Any]) -> dspy.Prediction:
    question = checked(program.task, inputs)
    if isinstance(program, ModuleRunner):
        return await program.respond(inputs)
    return dspy.Prediction(report(program.task, await program.solve(question), labelled=program.labelled))


async def _while_connected(request: Request, job: Coroutine[Any, Any, dspy.Prediction]) -> dspy.Prediction:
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
