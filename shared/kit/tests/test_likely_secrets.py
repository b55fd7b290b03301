import pytest

from piplug.likely_secrets import MASK, find_secrets, mask_secrets

RANDOM = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(("use {} now", start + RANDOM) for start in ["sk-ant-api03-", "ghp_", "xoxb-", "hf_", "glpat-"]),
        ("id {}", "AKIA" + "A1B2C3D4E5F6G7H8"),
        ("{}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("a\n{}\nb", f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"),
        ("{}", f"-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM}"),
        ("postgres://app:{}@db.example/shop", "p@ssword"),
        ("-H 'Authorization: Basic {}'", "dXNlcjpwYXNz"),
        ("DB_PASSWORD={}\nPORT=1", "swordfish"),
        ("export STRIPE_KEY={}", RANDOM),
        ("AWS_SECRET_ACCESS_KEY = {}", f"{RANDOM}/+x"),
        ('{{"apiKey": "{}"}}', RANDOM),
        ('password: "{}"', "correct horse"),
        ("The password for staging is {}.", "hunter2"),
        ("login --token {}", RANDOM),
        ("密码是{}", "hunter2"),
    ],
)
def test_a_likely_secret_is_masked(around, secret):
    assert mask_secrets(around.format(secret)) == around.format(MASK)
    assert find_secrets(around.format(MASK)) == []


@pytest.mark.parametrize(
    "text",
    [
        "The token is expired, and the password is stored in the vault.",
        "password: str",
        "token = read_token(file2)",
        "apiKey: process.env.OPENAI_API_KEY",
        "API_KEY=$OPENAI_KEY",
        'PASSWORD="${DB_PASSWORD}"',
        "api_key = <your key>",
        "max_tokens=4096",
        "commit 885e594a1b2c3d4e5f60718293a4b5c6d7e8f901",
        "https://a.example:8080/@me",
        "the task-runner-for-all-the-long-things",
        "Keep the API key in DEPLOY_API_KEY.",
    ],
)
def test_ordinary_text_stays(text):
    assert mask_secrets(text) == text
