"""Makes or checks one Wesolowski proof. It is run by its path, and imports nothing of ours."""

import os
import sys

import chiavdf

_BITS = 1024
_FORM_BYTES = 100
_GENERATOR = b"\x08".ljust(_FORM_BYTES, b"\0")


def main(challenge: bytes, squarings: int, proof: bytes | None) -> bool:
    if proof is None:
        print(chiavdf.prove(challenge, _GENERATOR, _BITS, squarings, "").hex())
        return True
    os.nice(10)
    group = str(int(chiavdf.create_discriminant(challenge, _BITS), 16))
    result, witness = proof[:_FORM_BYTES], proof[_FORM_BYTES:]
    return bool(chiavdf.verify_wesolowski(group, _GENERATOR, result, witness, squarings))


if __name__ == "__main__":
    given = bytes.fromhex(sys.argv[3]) if sys.argv[3:] else None
    sys.exit(not main(bytes.fromhex(sys.argv[1]), int(sys.argv[2]), given))
