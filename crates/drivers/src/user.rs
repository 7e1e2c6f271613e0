//! What a person does in a session that is being recorded.

use crate::{Handle, Snapshot};

#[derive(Debug)]
pub enum UserEvent {
    Touched(Box<Touch>),
    /// The last two clicks were one double click.
    DoubleClicked,
    Pressed(String),
    Went(String),
    Reloaded,
    WentBack,
    OpenedTab,
    Answered {
        accept: bool,
        text: String,
    },
}

#[derive(Debug)]
pub struct Touch {
    pub deed: Deed,
    pub element: Handle,
    pub test_id: Option<String>,
    /// The value that was entered, if any was.
    pub text: String,
    /// The element's frame, before it could react.
    pub snapshot: Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Deed {
    Click,
    RightClick,
    Fill,
    Check,
    Uncheck,
    Select,
    Set,
    Upload,
    /// It was pointed out as something that should be there.
    Expect,
}
