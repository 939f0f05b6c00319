"""What a gateway counts."""

from prometheus_client import Counter, Gauge

SOCKETS = Gauge("cardhall_gateway_sockets", "Open WebSockets.")
OPENED = Counter("cardhall_gateway_sockets_opened_total", "WebSockets let in.")
REFUSED = Counter("cardhall_gateway_sockets_refused_total", "WebSockets closed for lack of room.")
