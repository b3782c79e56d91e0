//! What the code returns, prints and raises.

use std::time::Duration;

use serde_json::json;
use test_support::assert_error;
use toolwright::testing::Fixture;
use toolwright::{ErrorKind, Policy, Status};
use toolwright_lambda::Lambda;

use crate::{arguments, interpreter, lambdas, run, tool};

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn values_of_numpy_and_pandas_become_json() {
    let lambdas = lambdas().await;
    let code = "
import dataclasses, datetime, decimal, numpy as np, pandas as pd
frame = pd.DataFrame({'tea': ['a', 'b'], 'tins': [1, None], 'on': pd.to_datetime(['2024-05-17', None])})
result = [
    {'z': np.int64(1), 'a': np.float32(0.5), np.int8(3): np.bool_(True)}, np.arange(4).reshape(2, 2), frame,
    frame.groupby('tea')['tins'].sum(), frame.set_index('tea')[['tins']].head(1), frame['tins'], frame.columns,
    np.datetime64('2024-05-17T09:30', 'ns'), datetime.date(2024, 5, 17), decimal.Decimal('0.10'), {1}, (2,), 2 ** 70, 'é',
    dataclasses.make_dataclass('Point', ['x'])(1),
]";
    let expected = r#"[{"z":1,"a":0.5,"3":true},[[0,1],[2,3]],[{"tea":"a","tins":1.0,"on":"2024-05-17T00:00:00"},{"tea":"b","tins":null,"on":null}],{"a":1.0,"b":0.0},[{"tea":"a","tins":1.0}],[1.0,null],["tea","tins","on"],"2024-05-17T09:30:00","2024-05-17","0.10",[1],[2],1180591620717411303424,"é",{"x":1}]"#;
    assert_eq!(run(&lambdas, code).await.text(), expected);
    assert_eq!(run(&lambdas, "result = 'a \"b\"'").await.text(), "a \"b\"");
    let labelled = "import pandas as pd; frame = pd.DataFrame({'g': [7, 7]})
result = [pd.Series([2020, 2020]).value_counts(), frame.groupby('g').agg({'g': 'count'}), frame.groupby('g').agg({'g': ['min']})]";
    assert_eq!(
        run(&lambdas, labelled).await.text(),
        r#"[{"2020":2},[{"g_index":7,"g":2}],[{"g":7,"g_min":7}]]"#
    );
    assert_eq!(run(&lambdas, "result = []").await.status(), Status::NoData);
    for (value, cause) in [
        ("float('nan')", "nan"),
        ("object()", "`object`"),
        ("b''", "bytes"),
        ("[]; result.append(result)", "holds itself"),
    ] {
        assert_error(
            &run(&lambdas, &format!("result = {value}")).await,
            ErrorKind::Failed,
            &["cannot be written as JSON", cause],
        );
    }
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn the_record_keeps_the_hash_the_prints_and_the_traceback() {
    let code = "import os\n\ndef process(n: int):\n    print('one')\n    os.write(1, b'two\\n')\n    os.write(2, b'\\xff')\n    return 1 / n\n";
    let tool = tool(&lambdas().await, "invert", code).await;
    assert_eq!(
        Fixture::new(tool.clone())
            .call(r#"{"n": 2}"#)
            .await
            .outcome()
            .text(),
        "0.5"
    );
    let run = Fixture::new(tool).call(r#"{"n": 0}"#).await;
    assert_eq!(
        run.outcome().to_value(),
        json!({"status": "error", "kind": "failed", "error": "ZeroDivisionError: division by zero"})
    );
    let note = |key| {
        run.records()[0]
            .notes()
            .find(|(own, _)| *own == key)
            .unwrap()
            .1
    };
    assert_eq!(
        (note("code_sha256"), note("printed")),
        (
            Lambda::new("invert", code).unwrap().hash(),
            "one\ntwo\n\u{fffd}"
        )
    );
    assert!(
        note("traceback").starts_with(
            "Traceback (most recent call last):\n  File \"invert.py\", line 7, in process\n    return 1 / n\n"
        ),
        "{}",
        note("traceback")
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn an_exit_a_crash_and_a_hang_are_errors() {
    let lambdas = lambdas().await;
    let cases = [
        ("sys.exit(0)", "exited before"),
        ("os._exit(3)", "exited with status 3"),
        (
            "import ctypes; ctypes.string_at(0)",
            "crashed with signal 11",
        ),
        ("os.kill(os.getpid(), 9)", "crashed with signal 9"),
        ("def f(): f()\nf()", "RecursionError"),
        ("input()", "EOFError"),
        (
            "class Odd(Exception):\n  def __str__(self): raise self\nraise Odd",
            "Odd",
        ),
        (
            "os.write(4, b'x' * 100); time.sleep(60)",
            "broke its channel",
        ),
    ];
    for (code, message) in cases {
        assert_error(&run(&lambdas, code).await, ErrorKind::Failed, &[message]);
    }
    let hurried = interpreter(&lambdas, "run")
        .await
        .with_policy(Policy::new().timeout(Duration::from_secs(5)));
    let run = Fixture::new(hurried)
        .call(arguments("print('so far')\nwhile True: pass"))
        .await;
    assert_eq!(
        (run.outcome().error_kind(), run.outcome().note("printed")),
        (Some(ErrorKind::Timeout), Some("so far\n"))
    );
    lambdas.close().await;
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn every_package_works() {
    let code = "
import asyncio, docx, openpyxl, pandas, pptx, python_calamine, xlrd, xlsxwriter, zoneinfo
pandas.DataFrame({'n': [1, 2]}).to_excel('a.xlsx', index=False, engine='xlsxwriter')
import getpass, locale, shutil; shutil.copy2('a.xlsx', 'b'); os.remove('b'); getpass.getuser(); locale.setlocale(locale.LC_ALL, '')
docx.Document().save('a.docx'); pptx.Presentation().save('a.pptx')
sums = [pandas.read_excel('a.xlsx', engine=engine)['n'].sum() for engine in ('calamine', 'openpyxl')]
result = [sys.version_info[:2], sums, sorted(os.listdir()), asyncio.run(asyncio.sleep(0, 1)), str(zoneinfo.ZoneInfo('Asia/Tokyo'))]";
    assert_eq!(
        run(&lambdas().await, code).await.to_value(),
        json!([
            [3, 12],
            [3, 3],
            ["a.docx", "a.pptx", "a.xlsx"],
            1,
            "Asia/Tokyo"
        ])
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn the_modules_for_concurrency_can_be_imported() {
    let code = "import asyncio, concurrent.futures, multiprocessing, threading\nresult = multiprocessing.Pipe.__name__";
    assert_eq!(run(&lambdas().await, code).await.text(), "Pipe");
}
