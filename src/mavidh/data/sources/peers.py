"""The scale on which each public peer answers. Any other peer's score is only ranked against ratings."""

PEER_SCALES: dict[str, str] = {
    "junior": "brixia",
    "bsnet": "brixia",
    "cohen_extent": "extent",
    "cohen_opacity": "opacity",
}
