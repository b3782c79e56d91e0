//! Follows a file's column through aliases, subqueries and the expressions that pass it on unchanged.

use sqlparser::ast::{
    DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, ObjectName, Query,
    Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, TableAlias, TableFactor,
    TableWithJoins,
};

use super::Tables;
use crate::engine::sqlite::UPLOADS;
use crate::files::ColumnFacts;

/// No engine takes more, and each `SELECT *, *` would double them.
const MOST_COLUMNS: usize = 2_000;
/// These give back the text of an argument, or nearly.
const PASSING_FUNCTIONS: [&str; 19] = [
    "any_value",
    "btrim",
    "coalesce",
    "first_value",
    "greatest",
    "ifnull",
    "iif",
    "lag",
    "last_value",
    "lead",
    "least",
    "lower",
    "ltrim",
    "max",
    "min",
    "nullif",
    "replace",
    "rtrim",
    "upper",
];

/// The mixed column that a value comes from, if any.
pub(super) type Origin<'a> = Option<&'a ColumnFacts>;
/// With their names in lower case.
pub(super) type Columns<'a> = Vec<(String, Origin<'a>)>;

/// The names that one query or one `SELECT` brings in.
#[derive(Default)]
pub(super) struct Frame<'a> {
    ctes: Vec<(String, Columns<'a>)>,
    /// A table that is not from a file has no known columns.
    sources: Vec<(String, Columns<'a>)>,
    pub(super) outputs: Columns<'a>,
    /// In a query's `ORDER BY`, a name is first an output's.
    pub(super) is_query: bool,
}

pub(super) struct Scope<'a> {
    tables: &'a Tables,
    pub(super) frames: Vec<Frame<'a>>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(tables: &'a Tables) -> Self {
        Self {
            tables,
            frames: Vec::new(),
        }
    }

    pub(super) fn enter_query(&mut self, query: &Query) {
        let index = self.frames.len();
        self.frames.push(Frame {
            is_query: true,
            ..Frame::default()
        });
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            let columns = renamed(self.outputs(&cte.query), Some(&cte.alias));
            self.frames[index]
                .ctes
                .push((cte.alias.name.value.to_lowercase(), columns));
        }
        let Frame {
            sources, outputs, ..
        } = self.frame_of(&query.body);
        self.frames[index].sources = sources;
        self.frames[index].outputs = outputs;
    }

    pub(super) fn enter_select(&mut self, select: &Select) {
        self.enter_sources(&select.from);
        let mut outputs = Columns::new();
        for item in &select.projection {
            outputs.extend(self.item(item));
            outputs.truncate(MOST_COLUMNS);
        }
        if let Some(frame) = self.frames.last_mut() {
            frame.outputs = outputs;
        }
    }

    pub(super) fn enter_sources(&mut self, from: &[TableWithJoins]) {
        let mut sources = Vec::new();
        from.iter()
            .for_each(|tables| self.add_sources(tables, &mut sources));
        self.frames.push(Frame {
            sources,
            ..Frame::default()
        });
    }

    pub(super) fn leave(&mut self) -> Frame<'a> {
        self.frames.pop().unwrap_or_default()
    }

    fn outputs(&mut self, query: &Query) -> Columns<'a> {
        self.enter_query(query);
        self.leave().outputs
    }

    fn frame_of(&mut self, body: &SetExpr) -> Frame<'a> {
        let outputs = match body {
            SetExpr::Select(select) => {
                self.enter_select(select);
                return self.leave();
            }
            SetExpr::Query(query) => self.outputs(query),
            SetExpr::SetOperation { left, right, .. } => {
                let mut outputs = self.frame_of(left).outputs;
                for ((_, origin), (_, other)) in
                    outputs.iter_mut().zip(self.frame_of(right).outputs)
                {
                    *origin = origin.or(other);
                }
                outputs
            }
            _ => Columns::new(),
        };
        Frame {
            outputs,
            ..Frame::default()
        }
    }

    fn add_sources(&mut self, tables: &TableWithJoins, sources: &mut Vec<(String, Columns<'a>)>) {
        for factor in [&tables.relation]
            .into_iter()
            .chain(tables.joins.iter().map(|join| &join.relation))
        {
            let (name, columns, alias) = match factor {
                TableFactor::Table { name, alias, .. } => {
                    (last_part(name), self.table(name), alias)
                }
                TableFactor::Derived {
                    subquery, alias, ..
                } => (String::new(), self.outputs(subquery), alias),
                TableFactor::NestedJoin {
                    table_with_joins, ..
                } => {
                    self.add_sources(table_with_joins, sources);
                    continue;
                }
                _ => continue,
            };
            let name = alias
                .as_ref()
                .map_or(name, |alias| alias.name.value.to_lowercase());
            sources.push((name, renamed(columns, alias.as_ref())));
        }
    }

    fn table(&self, name: &ObjectName) -> Columns<'a> {
        let own_name = last_part(name);
        let schema = name.0.iter().rev().nth(1).and_then(|part| part.as_ident());
        let mut ctes = self
            .frames
            .iter()
            .rev()
            .flat_map(|frame| &frame.ctes)
            .filter(|_| schema.is_none());
        if let Some((_, columns)) = ctes.find(|(name, _)| *name == own_name) {
            return columns.clone();
        }
        let is_upload = schema.is_some_and(|schema| schema.value.eq_ignore_ascii_case(UPLOADS));
        let found = self.tables.iter().find(|(is_own, table)| {
            (*is_own || !is_upload) && table.name.to_lowercase() == own_name
        });
        let columns = found.iter().flat_map(|(_, table)| &table.columns);
        columns
            .map(|column| {
                (
                    column.name.to_lowercase(),
                    column.mixed.is_some().then_some(column),
                )
            })
            .collect()
    }

    fn item(&mut self, item: &SelectItem) -> Columns<'a> {
        let qualifier = match item {
            SelectItem::UnnamedExpr(expr) => return vec![(own_name(expr), self.origin(expr))],
            SelectItem::ExprWithAlias { expr, alias } => {
                return vec![(alias.value.to_lowercase(), self.origin(expr))];
            }
            SelectItem::Wildcard(_) => None,
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                Some(last_part(name))
            }
            _ => return Columns::new(),
        };
        let sources = self
            .frames
            .last()
            .into_iter()
            .flat_map(|frame| &frame.sources);
        let chosen = sources
            .filter(|(name, _)| qualifier.as_ref().is_none_or(|qualifier| qualifier == name));
        chosen
            .flat_map(|(_, columns)| columns)
            .take(MOST_COLUMNS)
            .cloned()
            .collect()
    }

    pub(super) fn origin(&mut self, expr: &Expr) -> Origin<'a> {
        match expr {
            Expr::Identifier(name) => self.column(None, &name.value),
            Expr::CompoundIdentifier(parts) => match &parts[..] {
                [.., source, name] => self.column(Some(&source.value.to_lowercase()), &name.value),
                _ => None,
            },
            Expr::Nested(expr) | Expr::Collate { expr, .. } | Expr::Trim { expr, .. } => {
                self.origin(expr)
            }
            Expr::Cast {
                expr, data_type, ..
            } if is_text(data_type) => self.origin(expr),
            Expr::Case {
                conditions,
                else_result,
                ..
            } => {
                let mut results = conditions
                    .iter()
                    .map(|case| &case.result)
                    .chain(else_result.as_deref());
                results.find_map(|result| self.origin(result))
            }
            Expr::Function(function)
                if PASSING_FUNCTIONS.contains(&last_part(&function.name).as_str()) =>
            {
                arguments(function).find_map(|argument| self.origin(argument))
            }
            Expr::Subquery(query) => self.outputs(query).first()?.1,
            _ => None,
        }
    }

    fn column(&self, source: Option<&str>, name: &str) -> Origin<'a> {
        let name = name.to_lowercase();
        let named = |columns: &Columns<'a>| {
            columns
                .iter()
                .find(|(own, _)| *own == name)
                .map(|(_, origin)| *origin)
        };
        let in_frame = |frame: &Frame<'a>| match source {
            Some(source) => frame
                .sources
                .iter()
                .find(|(own, _)| own == source)
                .map(|(_, columns)| named(columns).flatten()),
            // SQLite takes an output's name in any clause.
            None => frame
                .sources
                .iter()
                .find_map(|(_, columns)| named(columns))
                .or_else(|| named(&frame.outputs)),
        };
        self.frames.iter().rev().find_map(in_frame).flatten()
    }
}

fn renamed<'a>(mut columns: Columns<'a>, alias: Option<&TableAlias>) -> Columns<'a> {
    for ((name, _), given) in columns
        .iter_mut()
        .zip(alias.iter().flat_map(|alias| &alias.columns))
    {
        *name = given.name.value.to_lowercase();
    }
    columns
}

fn own_name(expr: &Expr) -> String {
    match expr {
        Expr::Identifier(name) => name.value.to_lowercase(),
        Expr::CompoundIdentifier(parts) => parts
            .last()
            .map(|name| name.value.to_lowercase())
            .unwrap_or_default(),
        Expr::Nested(expr) => own_name(expr),
        _ => String::new(),
    }
}

pub(super) fn last_part(name: &ObjectName) -> String {
    name.0
        .last()
        .and_then(|part| part.as_ident())
        .map(|name| name.value.to_lowercase())
        .unwrap_or_default()
}

/// By SQLite's rule for a type's name.
pub(super) fn is_text(data_type: &DataType) -> bool {
    let name = data_type.to_string().to_uppercase();
    ["CHAR", "CLOB", "TEXT", "BLOB"]
        .iter()
        .any(|part| name.contains(part))
}

pub(super) fn arguments(function: &Function) -> impl Iterator<Item = &Expr> {
    let list = match &function.args {
        FunctionArguments::List(list) => &list.args[..],
        _ => &[],
    };
    list.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    })
}
