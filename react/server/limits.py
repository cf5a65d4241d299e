"""What the server takes on. Anything past these is refused at once."""

MAX_BODY_BYTES = 4 * 2**20
MAX_REQUESTS = 1000
MAX_MESSAGES = 4096
MAX_TOOLS = 512
MAX_SCHEMA_VALUES = 100_000  # with every `$ref` written out, as the prompt needs them
MAX_SCHEMA_DEPTH = 64
UPLOAD_SECONDS = 30.0
GRACE_SECONDS = 20.0
