//! An rmcp handler of your own, with a resource and a prompt, whose tools come from a registry.

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, ServiceExt};
use toolwright::serde_json::{self, Value};
use toolwright::{Registry, Session, tool};

const NOTE: &str = "notes://boiling";

/// Convert a temperature to Fahrenheit.
#[tool(read_only)]
async fn convert(
    /// The temperature in degrees Celsius.
    celsius: f64,
) -> f64 {
    celsius * 1.8 + 32.0
}

struct Kitchen(Session);

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

fn internal(cause: serde_json::Error) -> ErrorData {
    ErrorData::internal_error(cause.to_string(), None)
}

impl ServerHandler for Kitchen {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_prompts()
                .enable_resources()
                .enable_tools()
                .build(),
        )
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        toolwright_mcp::list_tools(&self.0).map_err(internal)
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let request = toolwright::Request::new(call.name, Value::from(call.arguments));
        // Dropping a call cancels it.
        let result = context
            .ct
            .run_until_cancelled(toolwright_mcp::call_tool(&self.0, request))
            .await;
        let result = result.ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
        result.map(CallToolResponse::Complete).map_err(internal)
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(vec![Resource::new(
            NOTE, "Boiling",
        )]))
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if read.uri != NOTE {
            return Err(ErrorData::resource_not_found("there is no such note", None));
        }
        Ok(
            ReadResourceResult::new(vec![ResourceContents::text("Water boils at 100 °C.", NOTE)])
                .into(),
        )
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(vec![Prompt::new(
            "explain",
            Some("Explain the scales."),
            None,
        )]))
    }

    async fn get_prompt(
        &self,
        _: GetPromptRequestParams,
        _: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(
            Role::User,
            "Explain Celsius and Fahrenheit.",
        )])
        .into())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Kitchen(Registry::discover()?.session())
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}
