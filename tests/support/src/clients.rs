//! One run, for each LLM client that is not ours: a repaired call that gives a picture, a denied call, and an answer.

use toolwright::testing::AuditLog;
use toolwright::{
    Caller, Channel, Decision, ErrorKind, Part, Policy, Registry, Rich, Session, tool,
};
use toolwright_agent::Protocol;

use crate::mock::{Ending, Mock, Said};

pub const ANSWER: &str = "Three bars, and nothing was wiped.";
/// The picture, in Base64.
pub const PICTURE: &str = "cGljdHVyZQ==";

/// Draw a chart.
#[tool(manual, read_only)]
async fn draw(#[arg(max = 9)] bars: u32) -> Rich<String> {
    Rich::new(format!("{bars} bars")).with_part(Part::image("image/png", *b"picture"))
}

/// Wipe everything.
#[tool(manual, needs_approval)]
async fn wipe() {}

pub struct Scene {
    pub mock: Mock,
    pub session: Session,
    log: AuditLog,
}

impl Scene {
    pub fn new(protocol: Protocol) -> Self {
        let log = AuditLog::default();
        let for_admins = wipe_tool()
            .with_name("purge")
            .with_policy(Policy::new().roles(["admin"]));
        let builder = Registry::builder()
            .tools([draw_tool(), wipe_tool(), for_admins])
            .audit(log.clone());
        let registry = builder
            .approver(async |_| Decision::Deny("Not today.".into()))
            .build()
            .unwrap();
        let calls =
            Said::call("call_1", "draw", r#"{"bars": "3"}"#).and_call("call_2", "wipe", "{}");
        Self {
            mock: Mock::new(protocol).say(calls).say(ANSWER),
            session: registry.session_for(Caller::new("user-7")),
            log,
        }
    }

    /// The same tools, and a model whose turn is cut off after a call.
    pub fn cut_off(protocol: Protocol) -> Self {
        let call = Said::call("call_1", "draw", r#"{"bars": 3}"#).ending(Ending::CutOff);
        Self {
            mock: Mock::new(protocol).say(call),
            ..Self::new(protocol)
        }
    }

    pub fn assert_nothing_ran(&self) {
        assert_eq!(self.log.records().len(), 0);
    }

    /// Gives the text of the second request.
    pub fn assert_finished(&self, answer: &str) -> String {
        assert_eq!(answer, ANSWER);
        let [first, second] = &self.mock.bodies()[..] else {
            panic!("there were not two requests")
        };
        let declared = first["tools"].to_string();
        assert!(
            declared.contains("At most 9.") && !declared.contains("purge"),
            "{declared}"
        );
        let second = second.to_string();
        assert!(
            second.contains("3 bars") && second.contains("denied"),
            "{second}"
        );

        let mut records = self.log.records();
        records.sort_by_key(|record| record.tool().to_owned());
        let facts: Vec<_> = records
            .iter()
            .map(|record| (record.tool(), record.repairs().len(), record.error_kind()))
            .collect();
        assert_eq!(
            facts,
            [("draw", 1, None), ("wipe", 0, Some(ErrorKind::Denied))]
        );
        assert!(
            records.iter().all(|record| record.caller_id() == "user-7"
                && record.origin().channel() == Channel::Chat)
        );
        second
    }
}
