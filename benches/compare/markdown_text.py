"""A deterministic markdown document, cut into model-sized tokens."""

import random
import re
from functools import cache

SENTENCE = (
    "the parser keeps each buffer in order so that a reader can resume after an error while "
    "every worker sends its result to one queue and then waits for more input from the cache"
)
WORDS = SENTENCE.split()

CODE = (
    """```rust
/// Sums the first {n} lines that parse.
fn total_{n}(input: &str) -> Result<u64, Error> {{
    let mut sum = 0;
    for line in input.lines().take({n}) {{
        sum += line.trim().parse::<u64>()?;
    }}
    Ok(sum)
}}
```""",
    """```python
def group_{n}(rows: list[dict]) -> dict[str, int]:
    counts = {{}}  # keyed by name
    for row in rows[:{n}]:
        counts[row["name"]] = counts.get(row["name"], 0) + 1
    return counts
```""",
    """```typescript
export async function load{n}(path: string): Promise<string[]> {{
  const text = await readFile(path, "utf8");
  return text.split("\\n").filter((line) => line.length > {n});
}}
```""",
)

# About four characters a token on this text, like a real tokenizer.
TOKEN = re.compile(r"\s*(?:\w{1,8}|[^\w\s]{1,3})")


def _section(n: int) -> str:
    """One heading with prose, a list, a code fence and sometimes a table."""
    rng = random.Random(n)

    def words(count: int) -> str:
        return " ".join(rng.choices(WORDS, k=count))

    blocks = [
        f"## Part {n}: {words(3)}",
        f"{words(24).capitalize()} **{words(2)}** {words(20)} `total_{n}` {words(18)}.",
        "\n".join(f"- *{words(1)}*: {words(9)}" for _ in range(3)),
        CODE[n % len(CODE)].format(n=n),
    ]
    if n % 5 == 0:
        rows = "".join(f"\n| {words(1)} | {rng.randrange(999)} | {words(4)} |" for _ in range(3))
        blocks.append("| name | count | note |\n| --- | --- | --- |" + rows)
    return "\n\n" + "\n\n".join(blocks)


@cache
def markdown_tokens(count: int) -> tuple[str, ...]:
    """Exactly `count` tokens: whole sections, padded with prose so no fence is left open."""
    tokens = ["Notes", "."]
    for n in range(1, count):
        section = TOKEN.findall(_section(n))
        if len(tokens) + len(section) > count:
            break
        tokens += section
    padding = random.Random(0).choices(WORDS, k=max(0, count - len(tokens)))
    tokens += [("\n\n" if i == 0 else " ") + word for i, word in enumerate(padding)]
    return tuple(tokens[:count])
