//! A tea shop's tables, with nulls, keys that match nothing, gaps in time, a year's end and a leap day.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::path::{Path, PathBuf};
use toolwright_semantic::{Layer, Metrics};
use toolwright_sql::{Database, TableFile};

pub(crate) const FIRST_DAY: Date = date(2023, 11, 20);

pub(crate) struct Dice(TestRng);

impl Dice {
    pub(crate) fn new(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    pub(crate) fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn or_null(&mut self, value: impl ToString) -> String {
        if self.below(9) == 0 {
            String::new()
        } else {
            value.to_string()
        }
    }

    /// None is in the last days of December or in the middle of March.
    fn day(&mut self) -> Date {
        let days = self.pick(&[0..35, 46..110, 46..110, 122..143]);
        FIRST_DAY + (days.start + self.below(days.len()) as i32).days()
    }
}

pub(crate) fn tables() -> Vec<(&'static str, String)> {
    let mut dice = Dice::new(1);
    let mut table = |header: &str, count: usize, row: &dyn Fn(&mut Dice, usize) -> Vec<String>| {
        let rows = (0..count).map(|place| row(&mut dice, place).join(",") + "\n");
        format!("{header}\n{}", rows.collect::<String>())
    };
    // Customers 30 to 33 do not exist.
    let customer = |dice: &mut Dice| Some(dice.below(34)).map(|id| dice.or_null(id)).unwrap();
    let one_of = |dice: &mut Dice, choices: &[&str]| dice.pick(choices).to_owned();
    let stocktake = |place: usize| (FIRST_DAY + (place as i32 * 9).days()).to_string();
    let order = |dice: &mut Dice, id: usize| {
        let day = dice.day();
        let cents = 100 + dice.below(9_000);
        let shipped = day + (dice.below(5) as i32).days();
        let amount = format!("{}.{:02}", cents / 100, cents % 100);
        let channel = one_of(dice, &["web", "web", "shop", "phone", ""]);
        let is_gift = one_of(dice, &["true", "false", "false", ""]);
        let numbers = [1 + dice.below(5), dice.below(cents)].map(|number| number.to_string());
        [
            id.to_string(),
            customer(dice),
            day.to_string(),
            dice.or_null(shipped),
            channel,
            is_gift,
            dice.or_null(amount),
        ]
        .into_iter()
        .chain(numbers)
        .collect()
    };
    let tier = |dice: &mut Dice, place: usize| {
        let change = (FIRST_DAY + (place as i32 / 2 * 5 + 12).days()).to_string();
        let [from, to] = if place.is_multiple_of(2) {
            ["2023-12-01", &change]
        } else {
            [&change, ""]
        };
        vec![
            (place / 2).to_string(),
            one_of(dice, &["gold", "silver"]),
            from.to_owned(),
            to.to_owned(),
        ]
    };
    // The fiscal year starts in February.
    let calendar = date(2022, 1, 1).series(1.day()).take(1826).map(|day| {
        let shifted = day - 1.month();
        format!("{day},FY{}-{}\n", shifted.year(), (shifted.month() + 2) / 3)
    });
    vec![
        ("calendar", format!("t,fiscal_quarter\n{}", calendar.collect::<String>())),
        ("orders", table("id,customer_id,ordered_on,shipped_on,channel,is_gift,amount,tins,cost_cents", 260, &order)),
        (
            "customers",
            table("id,country_code,segment,joined_on", 30, &|dice, id| {
                let country = one_of(dice, &["FR", "DE", "JP", "US", "ZZ", ""]);
                let segment = one_of(dice, &["home", "café", "o'clock", ""]);
                vec![id.to_string(), country, segment, (dice.day() - 20.days()).to_string()]
            }),
        ),
        ("countries", "code,region\nFR,EU\nDE,EU\nJP,\nUS,NA\nBR,SA\n".to_owned()),
        ("tiers", table("customer_id,tier,valid_from,valid_to", 48, &tier)),
        (
            "visits",
            table("id,customer_id,started_at,device", 150, &|dice, id| {
                let time = format!("2024-02-{} {:02}:{:02}:07", 20 + dice.below(10), dice.below(24), dice.below(60));
                vec![
                    id.to_string(),
                    customer(dice),
                    time.replace("02-21", "03-02"),
                    one_of(dice, &["phone", "desk", ""]),
                ]
            }),
        ),
        (
            "stock",
            table("shelf,counted_on,tea,tins", 70, &|dice, _| {
                vec![
                    one_of(dice, &["1", "2", "3", "4", ""]),
                    stocktake(dice.below(16)),
                    one_of(dice, &["green", "black", ""]),
                    dice.below(40).to_string(),
                ]
            }),
        ),
        (
            "shelves",
            table("shelf,counted_on,room", 45, &|dice, place| {
                vec![(1 + place % 3).to_string(), stocktake(place / 3), one_of(dice, &["front", "back"])]
            }),
        ),
        (
            "targets",
            "starts_on,amount\n2023-11-01,900\n2023-12-01,2000\n2024-02-01,0\n2024-03-01,1500\n2024-05-01,1800\n"
                .to_owned(),
        ),
    ]
}

/// `legacy` or `latest`.
pub(crate) fn folder(form: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/semantic")
        .join(form)
}

pub(crate) fn layer(form: &str) -> Layer {
    Layer::load(["models.yml", "metrics.yml"].map(|file| folder(form).join(file))).unwrap()
}

pub(crate) fn whole_layer() -> Layer {
    Layer::load(["models.yml", "metrics.yml", "more.yml"].map(|file| folder("legacy").join(file)))
        .unwrap()
}

pub(crate) async fn filled(database: Database) -> Database {
    for (name, text) in tables() {
        database
            .load(TableFile::from_bytes(&format!("{name}.csv"), text))
            .await
            .unwrap();
    }
    database
}

pub(crate) async fn metrics(form: &str) -> Metrics {
    Metrics::new(layer(form), filled(Database::temporary().unwrap()).await)
}
