use super::name_of;
use crate::Grain;
use crate::error::Place;
use crate::expression::Expression;

/// A table, with the entities that join it to others and the dimensions that describe its rows.
#[derive(Clone, Debug)]
#[must_use]
pub struct Model {
    pub(crate) name: String,
    pub(crate) table: String,
    /// Names its dimensions where no column is its key.
    pub(crate) primary_entity: Option<String>,
    pub(crate) elements: Vec<Element>,
    pub(crate) place: Place,
}

/// A key. Two models that have an entity of one name join on it, from many rows to one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Entity(pub(crate) Element);

/// Something to group and filter by.
#[derive(Clone, Debug)]
#[must_use]
pub struct Dimension(pub(crate) Element);

/// A column of the project's time spine table, which puts each day in a period such as a fiscal quarter.
#[derive(Clone, Debug)]
pub(crate) struct CustomGrain {
    /// The table, with its time and then the column as its two elements.
    pub(crate) spine: Model,
    pub(crate) base: Grain,
}

#[derive(Clone, Debug)]
pub(crate) struct Element {
    pub(crate) name: String,
    pub(crate) role: Role,
    pub(crate) expr: Expression,
    pub(crate) description: Option<String>,
    /// A join also matches the partitions that both sides have.
    pub(crate) is_partition: bool,
    pub(crate) validity: Option<Validity>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Entity(EntityKind),
    Category,
    Time(Grain),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EntityKind {
    Primary,
    Unique,
    Foreign,
    Natural,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Validity {
    Start,
    End,
}

impl Model {
    /// Over the table of this name.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        let place = Place::of_caller();
        Self {
            name: name_of(name),
            table: name.to_owned(),
            primary_entity: None,
            elements: Vec::new(),
            place,
        }
    }

    /// Over another table, as `TABLE` or `SCHEMA.TABLE`.
    pub fn with_table(self, table: impl Into<String>) -> Self {
        Self {
            table: table.into(),
            ..self
        }
    }

    /// Adds an entity.
    pub fn with_entity(mut self, entity: Entity) -> Self {
        self.elements.push(entity.0);
        self
    }

    /// Adds a dimension.
    pub fn with_dimension(mut self, dimension: Dimension) -> Self {
        self.elements.push(dimension.0);
        self
    }

    /// The dimensions between which each row holds, if the table keeps history.
    pub(crate) fn validity(&self) -> Option<(usize, usize)> {
        let find = |bound| {
            self.elements
                .iter()
                .position(|element| element.validity == Some(bound))
        };
        find(Validity::Start).zip(find(Validity::End))
    }
}

impl Element {
    pub(crate) fn new(name: &str, role: Role, place: Place) -> Self {
        let expr = Expression::column(name, place);
        Self {
            name: name_of(name),
            role,
            expr,
            description: None,
            is_partition: false,
            validity: None,
        }
    }

    pub(crate) fn grain(&self) -> Option<Grain> {
        if let Role::Time(grain) = self.role {
            Some(grain)
        } else {
            None
        }
    }

    pub(crate) fn link(&self) -> Option<EntityKind> {
        if let Role::Entity(link) = self.role {
            Some(link)
        } else {
            None
        }
    }
}

impl Entity {
    /// The key of the model's own rows. Its name starts the full names of the model's dimensions.
    #[track_caller]
    pub fn primary(name: &str) -> Self {
        Self(Element::new(
            name,
            Role::Entity(EntityKind::Primary),
            Place::of_caller(),
        ))
    }

    /// Another key that no two rows share.
    #[track_caller]
    pub fn unique(name: &str) -> Self {
        Self(Element::new(
            name,
            Role::Entity(EntityKind::Unique),
            Place::of_caller(),
        ))
    }

    /// The key of another model's rows.
    #[track_caller]
    pub fn foreign(name: &str) -> Self {
        Self(Element::new(
            name,
            Role::Entity(EntityKind::Foreign),
            Place::of_caller(),
        ))
    }

    /// A key that has one row at any one time, between [`valid_from`](Dimension::valid_from) and `valid_to`.
    #[track_caller]
    pub fn natural(name: &str) -> Self {
        Self(Element::new(
            name,
            Role::Entity(EntityKind::Natural),
            Place::of_caller(),
        ))
    }

    /// Reads this SQL, and not the column of its own name.
    #[track_caller]
    pub fn with_expr(self, sql: &str) -> Self {
        Self(Element {
            expr: Expression::parse(sql, Place::of_caller()),
            ..self.0
        })
    }
}

impl Dimension {
    /// A dimension of any values but times.
    #[track_caller]
    pub fn categorical(name: &str) -> Self {
        Self(Element::new(name, Role::Category, Place::of_caller()))
    }

    /// A date or a timestamp, which is known to this grain.
    #[track_caller]
    pub fn time(name: &str, grain: Grain) -> Self {
        Self(Element::new(name, Role::Time(grain), Place::of_caller()))
    }

    /// Reads this SQL, and not the column of its own name.
    #[track_caller]
    pub fn with_expr(self, sql: &str) -> Self {
        Self(Element {
            expr: Expression::parse(sql, Place::of_caller()),
            ..self.0
        })
    }

    /// Says what it is, for the model.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self(Element {
            description: Some(description.into()),
            ..self.0
        })
    }

    /// In a table that keeps history, a row holds from this time.
    pub fn valid_from(self) -> Self {
        Self(Element {
            validity: Some(Validity::Start),
            ..self.0
        })
    }

    /// In a table that keeps history, a row holds until this time, or still holds if it is null.
    pub fn valid_to(self) -> Self {
        Self(Element {
            validity: Some(Validity::End),
            ..self.0
        })
    }
}
