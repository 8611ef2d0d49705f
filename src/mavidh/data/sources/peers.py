"""Other models and readers whose scores come with the public data."""

#: The scale that a peer answers on, by its plain name. Any other peer can only be ranked against a rating.
PEER_SCALES: dict[str, str] = {
    "junior": "brixia",
    "bsnet": "brixia",
    "covidnet_extent": "extent",
    "covidnet_opacity": "ralo_opacity",
    "cohen_extent": "extent",
    "cohen_opacity": "opacity",
}
