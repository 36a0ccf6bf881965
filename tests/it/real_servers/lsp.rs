//! ruff and pyright, found on the PATH by their presets.

use serde_json::json;

use super::start;
use crate::lsp::{find, write};
use crate::tools::play;

#[test]
#[ignore = "run by scripts/test-real"]
fn an_edit_brings_real_diagnostics_to_the_model() {
    let (mock, home) = start(
        "openai-chat",
        "permission_mode = 'auto-edit'\nlsp.ruff.wait = 60\nlsp.pyright.wait = 60",
    );
    home.vireo(&["trust"]).success();
    home.write("shapes.py", "import os\n\n\ndef area(side: int) -> int:\n    return side * side\n");
    let calls = [
        ("read", json!({ "path": "shapes.py" })),
        ("edit", json!({ "path": "shapes.py", "old": "side * side", "new": "side * height" })),
        write("main.py", "from shapes import area\n\nprint(area(2))\n"),
        find("definition", "main.py", "area"),
        find("references", "shapes.py", "area"),
        find("symbols", "shapes.py", ""),
        find("symbols", "main.py", "area"),
    ];
    let told = play(&mock, &home, &[], &calls);
    for said in [
        "shapes.py:5: error: \"height\" is not defined (pyright",
        "Undefined name `height`",
        "(ruff F821)",
    ] {
        assert!(told[1].contains(said), "no {said:?} in {told:#?}");
    }
    assert!(!told[1].contains("F401"), "the unused import was there before: {told:#?}");
    assert_eq!(told[3], "shapes.py:4:def area(side: int) -> int:");
    assert!(told[4].contains("main.py:3:print(area(2))"), "{told:#?}");
    assert_eq!(told[5..], ["shapes.py:4:function area"; 2]);
}
