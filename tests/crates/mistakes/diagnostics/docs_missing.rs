use toolwright::tool;

#[deny(deprecated)]
mod strict {
    #[super::tool]
    fn wave() {}
}

fn main() {}
