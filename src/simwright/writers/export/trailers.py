"""The checksum trailers that mark an unedited export."""

from simwright.files import ChecksumTrailer

XML_TRAILER = ChecksumTrailer("export", "<!--", " -->")
PLAIN_TRAILER = ChecksumTrailer("export")
# A binary format reserves these bytes: USDZ as the archive's comment, and GLB as the end of its buffer.
PLAIN_TRAILER_BYTES = len("\n# simwright export sha256:\n") + 64
