"""What the server allows its clients."""

from dataclasses import dataclass

MAX_UPLOADS = 128  # bodies that are arriving at once
MAX_HELD_BODIES = 20  # the bytes of all unanswered requests, as a multiple of the largest body
MAX_TABLE_VALUES = 10_000  # in a request to /invocations
MAX_ID_LENGTH = 256
RETRY_SECONDS = 1

# A larger body waits in a temporary file, until the workers have room to read it into memory.
SPOOL_BYTES = 2**20
OPEN_BODIES_BYTES = 150_000_000

# After SIGTERM: new requests are still taken while a load balancer notices, and then those in hand finish.
NOTICE_SECONDS, DRAIN_SECONDS = 2, 20


@dataclass(frozen=True)
class Limits:
    body_bytes: int
    queue: int  # requests that have arrived whole, and are waiting or being scored
    upload_seconds: float
    work_seconds: float  # from the end of the upload to the answer

    @property
    def silence_seconds(self) -> float:
        """How long a client may take over its headers, or pause within its body."""
        return min(10, self.upload_seconds)
