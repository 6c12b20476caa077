"""What the service publishes, as read by the tools that consume it."""

import httpx2
import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator
from prometheus_client.parser import text_string_to_metric_families


@pytest.fixture
def service(world):
    with world.serve() as url:
        headers = {"Authorization": f"Bearer {world.person('token', '--operator')}"}
        with httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
            yield client


def test_the_openapi_description_is_valid_and_fits_real_exchanges(service):
    described = service.get("/openapi.json").json()
    assert list(OpenAPIV31SpecValidator(described).iter_errors()) == []

    def check(body, part):
        schema = part["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": described["components"]}).validate(body)

    operation = described["paths"]["/v1/call"]["post"]
    for path, status in [("docs/a.txt", "ok"), ("docs/none", "failed"), ("private.txt", "denied"), ("docs", "halted")]:
        request = {"tool": "read_file", "args": {"path": path}}
        check(request, operation["requestBody"])
        answer = service.post("/v1/call", json=request).raise_for_status().json()
        assert answer["status"] == status
        check(answer, operation["responses"]["200"])
    malformed = service.post("/v1/call", json={"tol": "jq"})
    assert malformed.status_code == 400
    check(malformed.json(), operation["responses"]["default"])


def test_prometheus_reads_the_metrics(service):
    for path in ["docs/a.txt", "docs/a.txt", "private.txt"]:
        service.post("/v1/call", json={"tool": "read_file", "args": {"path": path}}).raise_for_status()
    families = list(text_string_to_metric_families(service.get("/metrics").raise_for_status().text))
    assert all(family.documentation and family.type != "unknown" for family in families)
    samples = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert samples["remit_answers_total", "ok"] == 2
    assert samples["remit_answers_total", "denied"] == 1
    assert samples["remit_tasks_halted",] == 1
    assert samples["remit_answer_seconds_bucket", "+Inf"] == samples["remit_answer_seconds_count",] == 3
    buckets = [count for (name, *_), count in samples.items() if name == "remit_answer_seconds_bucket"]
    assert buckets == sorted(buckets)
