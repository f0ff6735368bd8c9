"""A recording from the browser, over a WebSocket. Its notes and score position are sent back.

A binary message is mono float32 audio. A text message is `[time_sec, MIDI bytes]` as JSON, or
"stop". Each is on disk before it is analysed, and the end of the connection starts the
transcription.
"""

import asyncio
import json
from contextlib import ExitStack, closing, suppress
from datetime import datetime

import mido
import numpy as np
from numpy.typing import NDArray
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from pianotrans.app.library import Piece
from pianotrans.app.midi_recorder import MidiRecorder
from pianotrans.app.services import Services
from pianotrans.live.events import EventRow, make_events
from pianotrans.live.following import ScoreFollower
from pianotrans.live.recorder import AudioRecorder
from pianotrans.live.transcriber import LiveTranscriber
from pianotrans.runtime.errors import PianotransError, collect_warnings

MAX_RECORDING_HOURS = 4
_MAX_BACKLOG_SEC = 2  # The live notes skip older audio, to catch up.
_RECORDED_TYPES = ("note_on", "note_off", "control_change")


class _Session:
    """The piece is created with the first message, so an empty recording leaves nothing."""

    def __init__(self, services: Services, lesson_id: str | None, sample_rate: int | None) -> None:
        self._services, self._sample_rate = services, sample_rate
        self._lesson = services.library.find_piece(lesson_id) if lesson_id else None
        has_score = self._lesson and self._lesson.find_file("score")
        self._score = (
            services.lessons.get_score(self._lesson) if self._lesson and has_score else None
        )
        self._follower = ScoreFollower(self._score) if self._score else None
        self._transcriber = LiveTranscriber(sample_rate) if sample_rate else None
        self._stack, self._duration_sec = ExitStack(), 0.0
        self.piece: Piece | None = None

    def store_messages(self, messages: list[bytes | str]) -> list:
        """Return blocks of samples, or the events of MIDI notes."""
        if any(isinstance(x, bytes) != bool(self._sample_rate) for x in messages):
            raise PianotransError(f"expected {'audio' if self._sample_rate else 'MIDI messages'}")
        if self._sample_rate:
            content = b"".join(x for x in messages if isinstance(x, bytes))
            return [self._store_audio(content, self._sample_rate)]
        return [event for text in messages for event in self._store_midi(text)]

    def _store_audio(self, content: bytes, sample_rate: int) -> NDArray:
        samples = np.frombuffer(content, "<f4")
        self._check_duration(self._duration_sec + len(samples) / sample_rate)
        if not self.piece:
            path = self._create_piece().directory / "recording.flac"
            self._audio = self._stack.enter_context(AudioRecorder(path, sample_rate))
        self._audio.write(samples)
        return samples

    def _store_midi(self, text: bytes | str) -> list[EventRow]:
        """Return the note's event, or none for another message."""
        time_sec, content = json.loads(text)
        message = mido.Message.from_bytes(content)
        if message.type not in _RECORDED_TYPES:
            return []
        self._check_duration(time_sec)
        if not self.piece:
            path = self._create_piece().directory / "recording.mid"
            self._midi = self._stack.enter_context(closing(MidiRecorder(path)))
        self._midi.write(time_sec, message)
        if message.type == "control_change":
            return []
        kind = message.type if message.velocity else "note_off"
        return [(time_sec, kind, message.note, message.velocity)]

    def analyze_backlog(self, backlog: list) -> dict:
        """Return `LiveUpdate` of `page/record.js`, from the results of `store_messages`."""
        if self._transcriber and self._sample_rate:
            samples = np.concatenate(backlog)
            skipped, recent = np.split(samples, [-_MAX_BACKLOG_SEC * self._sample_rate])
            with collect_warnings():
                releases = self._transcriber.skip(skipped) if len(skipped) else make_events()
                events = np.r_[releases, self._transcriber.process(recent)]
        else:
            events = make_events(backlog)
        update: dict = {"events": events.tolist()}
        position = self._follower.process(events) if self._follower and len(events) else None
        if position and self._score:
            notes = self._score.notes
            next_ids = notes["id"][notes["onset"] == position.next_position].tolist()
            update["position"] = {
                "bar": int(position.bar),
                "noteIds": list(position.note_ids),
                "nextNoteIds": next_ids,
            }
        return update

    def close(self) -> None:
        try:
            self._stack.close()
        finally:
            if self.piece:
                self._services.jobs.submit(self.piece)

    def _create_piece(self) -> Piece:
        title = f"{'Take' if self._lesson else 'Recording'} {datetime.now():%Y-%m-%d %H.%M}"
        with self._services.library.create_piece(title, self._lesson) as self.piece:
            self._services.jobs.mark_recording(self.piece)
        return self.piece

    def _check_duration(self, duration_sec: float) -> None:
        if not 0 <= duration_sec <= MAX_RECORDING_HOURS * 3600:
            raise PianotransError(f"a recording ends at the limit of {MAX_RECORDING_HOURS} hours")
        self._duration_sec = duration_sec


async def record_performance(websocket: WebSocket) -> None:
    """The query has the lesson's `id`, if this is a take, and the `rate` of audio."""
    await websocket.accept()
    query, reply = websocket.query_params, {}
    try:
        sample_rate = int(query["rate"]) if "rate" in query else None
        services = websocket.app.state.services
        session = await run_in_threadpool(_Session, services, query.get("id"), sample_rate)
        try:
            await _run_session(websocket, session)
        finally:
            session.close()
            reply["pieceId"] = session.piece and session.piece.id
    except (ValueError, TypeError) as error:
        reply["error"] = str(error)
    with suppress(WebSocketDisconnect, RuntimeError):  # The tab may have been closed.
        await websocket.send_json({"result": reply})
        await websocket.close()


async def _run_session(websocket: WebSocket, session: _Session) -> None:
    """Each stage takes all that has arrived, so that a slow machine catches up in one step."""
    received: asyncio.Queue = asyncio.Queue()
    stored: asyncio.Queue = asyncio.Queue()
    tasks = [
        asyncio.create_task(_receive_messages(websocket, received)),
        asyncio.create_task(_send_updates(websocket, session, stored)),
    ]
    try:
        batch: list = []
        while None not in batch:
            batch = await _drain_queue(received)
            if messages := list(filter(None, batch)):
                for item in await run_in_threadpool(session.store_messages, messages):
                    stored.put_nowait(item)
    finally:
        for task in tasks:
            task.cancel()


async def _receive_messages(websocket: WebSocket, received: asyncio.Queue) -> None:
    """Queue the content of each message, and None at the end."""
    try:
        while (message := await websocket.receive())["type"] == "websocket.receive":
            if message.get("text") == "stop":
                break
            received.put_nowait(message.get("bytes") or message.get("text") or "")
    finally:
        received.put_nowait(None)


async def _send_updates(websocket: WebSocket, session: _Session, stored: asyncio.Queue) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        await websocket.send_json({"events": []})  # The page starts the recording on this.
        while True:
            update = await run_in_threadpool(session.analyze_backlog, await _drain_queue(stored))
            if update["events"]:
                await websocket.send_json(update)


async def _drain_queue(queue: asyncio.Queue) -> list:
    """Wait for an item, and return it with all that follow."""
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
