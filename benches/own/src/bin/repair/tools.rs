//! Each tool counts the ones that reached it, which shows that every item was read, and read rightly.

use std::collections::HashMap;

use toolwright::{data, tool};

#[data(argument)]
struct Record {
    id: u32,
    amount: u32,
}

#[data(argument)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Figure {
    Circle { radius: u32 },
    Square { side: u32 },
}

#[data(argument)]
#[serde(rename_all = "snake_case")]
enum Tree {
    Branch(Box<Tree>),
    Leaf(Vec<u32>),
}

#[data(argument)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum TaggedTree {
    Branch { child: Box<TaggedTree> },
    Leaf { values: Vec<u32> },
}

fn ones(values: impl IntoIterator<Item = u32>) -> usize {
    values.into_iter().filter(|&value| value == 1).count()
}

/// Count records.
#[tool]
async fn records(records: Vec<Record>) -> usize {
    ones(
        records
            .into_iter()
            .zip(0..)
            .filter(|(record, id)| record.id == *id)
            .map(|(record, _)| record.amount),
    )
}

/// Count the entries of a map.
#[tool]
async fn map(entries: HashMap<String, u32>) -> usize {
    ones(entries.into_values())
}

/// Count the lines of a text.
#[tool]
async fn text(text: String) -> usize {
    text.lines().count()
}

/// Count figures.
#[tool]
async fn figures(figures: Vec<Figure>) -> usize {
    ones(
        figures
            .into_iter()
            .map(|(Figure::Circle { radius: size } | Figure::Square { side: size })| size),
    )
}

/// Count the values at the bottom of a tree.
#[tool]
async fn tree(tree: Tree) -> usize {
    let mut node = tree;
    loop {
        match node {
            Tree::Branch(child) => node = *child,
            Tree::Leaf(values) => return ones(values),
        }
    }
}

/// Count the values at the bottom of an internally tagged tree.
#[tool]
async fn tagged_tree(tree: TaggedTree) -> usize {
    let mut node = tree;
    loop {
        match node {
            TaggedTree::Branch { child } => node = *child,
            TaggedTree::Leaf { values } => return ones(values),
        }
    }
}
