"""The web services on loopback, in their documented shapes. Weather, rates and pages are sample data."""

import datetime
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "sample-key-1234"
VARIABLES = [
    f"REACT_{name}_URL" for name in ("OPEN_METEO", "GEOCODING", "OPENWEATHERMAP", "FRANKFURTER", "SEARXNG")
]

PLACES = {
    ("Paris", "en"): [
        {
            "name": "Paris",
            "admin1": "Île-de-France",
            "country": "France",
            "country_code": "FR",
            "latitude": 48.85,
        },
        {
            "name": "Paris",
            "admin1": "Texas",
            "country": "United States",
            "country_code": "US",
            "latitude": 33.66,
        },
    ],
    ("Tokyo", "en"): [{"name": "Tokyo", "country": "Japan", "country_code": "JP", "latitude": 35.69}],
    ("Beijing", "en"): [{"name": "Beijing", "country": "China", "country_code": "CN", "latitude": 39.91}],
    ("北京", "zh"): [{"name": "北京", "admin1": "重庆市", "country": "中国", "latitude": 30.73}],
    ("北京市", "zh"): [{"name": "北京市", "country": "中国", "population": 18960744, "latitude": 39.91}],
    ("新村", "zh"): [{"name": "新村", "admin1": "四川", "country": "中国", "latitude": 30.1}],
}
PER_DOLLAR = {"USD": 1, "CNY": 7.2, "JPY": 144, "EUR": 0.9, "KRW": 1400}
ARTICLES = {
    "en": {
        "Albert Einstein": "Albert Einstein (14 March 1879 – 18 April 1955) was a physicist.",
        "Einstein family": "The family of the physicist Albert Einstein.",
        "Mercury (planet)": "Mercury is the planet nearest to the Sun. " * 60,
        "Mercury": "Mercury may refer to:",
    },
    "zh": {"阿尔伯特·爱因斯坦": "阿尔伯特·爱因斯坦（1879年3月14日－1955年4月18日）是物理学家。"},
    "de": {"Albert Einstein": "Albert Einstein war ein Physiker."},
}


def geocoding(query):
    found = PLACES.get((query["name"].title(), query["language"]))
    return 200, {"results": [{"longitude": 2.35, **place} for place in found]} if found else {}


def open_meteo(query, today):
    count = int(query.get("forecast_days", 7))
    if count > 16:
        return 400, {"error": True, "reason": "Forecast days is invalid. Allowed range 0 to 16."}
    if "current" in query:
        now = {"weather_code": 2, "temperature_2m": 21.5, "relative_humidity_2m": 40, "wind_speed_10m": 11.2}
        return 200, {"current": {field: now[field] for field in query["current"].split(",")}}
    days = {
        "time": [str(today + datetime.timedelta(day)) for day in range(count)],
        "weather_code": [2, 61, *[0] * 14],
        "temperature_2m_min": [12.0, 9.5, *[11.0] * 14],
        "temperature_2m_max": [23.0, 17.5, *[22.0] * 14],
        "precipitation_probability_max": [10, 80, *[0] * 13, None],
    }
    return 200, {"daily": {field: days[field][:count] for field in ["time", *query["daily"].split(",")]}}


def openweathermap(kind, query):
    if query["appid"] != KEY:
        return 401, {"cod": 401, "message": "Invalid API key."}
    if query["q"] != "Tokyo":
        return 404, {"cod": "404", "message": "city not found"}
    zero = 0 if query.get("units") == "metric" else 273.15
    sky = [{"description": "light rain"}]
    if kind == "weather":
        main = {"temp": zero - 0.04, "humidity": 70}
        return 200, {
            "name": "Tokyo",
            "sys": {"country": "JP"},
            "main": main,
            "weather": sky,
            "wind": {"speed": 5},
        }
    start = datetime.datetime(2026, 3, 1, 9, tzinfo=datetime.UTC).timestamp()
    steps = [
        {"dt": start + 10800 * n, "main": {"temp": zero + n}, "weather": sky, "pop": n / 100}
        for n in range(40)
    ]
    return 200, {"cod": "200", "list": steps, "city": {"name": "Tokyo", "country": "JP", "timezone": 32400}}


def frankfurter(base, quote, today):
    if unknown := {base, quote} - set(PER_DOLLAR):
        return 422, {"status": 422, "message": f"invalid currency: {unknown.pop()}"}
    rate = float(f"{PER_DOLLAR[quote] / PER_DOLLAR[base]:.5g}")
    return 200, {"date": str(today), "base": base, "quote": quote, "rate": rate}


def mediawiki(language, query):
    articles = ARTICLES.get(language, {})
    if "srsearch" in query:
        words = query["srsearch"].lower().split()
        titles = [
            title for title in articles if any(word[:8] in title.lower() for word in words if len(word) > 2)
        ]
        return 200, {"query": {"search": [{"title": title, "snippet": "<span>…</span>"} for title in titles]}}
    page = {"title": query["titles"], "extract": articles[query["titles"]]}
    if page["extract"].endswith(":"):
        page["pageprops"] = {"disambiguation": ""}
    return 200, {"query": {"pages": [page]}}


def searxng(query):
    if query.get("format") != "json":
        return 200, "<html></html>"
    pages = [
        {"title": f"Page {n}", "url": f"https://example.org/{n}", "content": query["q"]} for n in range(20)
    ]
    return 200, {"results": pages, "answers": [], "unresponsive_engines": []}


def route(path, query, today):
    match path.split("/")[1:]:
        case ["v1", "search"]:
            return geocoding(query)
        case ["v1", "forecast"]:
            return open_meteo(query, today)
        case ["data", "2.5", kind]:
            return openweathermap(kind, query)
        case ["v2", "rate", base, quote]:
            return frankfurter(base, quote, today)
        case [language, "w", "api.php"]:
            return mediawiki(language, query)
        case ["search"]:
            return searxng(query)
    return 404, "<html>Not found</html>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.requests.append({"path": url.path, "agent": self.headers["User-Agent"], **query})
        status, body = self.server.route(url.path, query)
        with suppress(ConnectionError):  # the tool may have given up
            self.send_response(status)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *args):
        pass


class Services(ThreadingHTTPServer):
    def __init__(self, today=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = dict.fromkeys(VARIABLES, self.url) | {
            "REACT_WIKIPEDIA_URL": self.url + "/{language}",
            "OPENWEATHERMAP_API_KEY": "",
        }
        self.requests = []
        self.route = lambda path, query: route(path, query, today or datetime.date.today())

    def always(self, status, body):
        self.route = lambda path, query: (status, body)


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
