"""The serving end of `Link`: many players' calls and watches on one stream."""
