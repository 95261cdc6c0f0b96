"""Takes a JSON object apart without decoding its values, and names the errors that bad JSON raises."""

import msgspec

UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

members_of = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
