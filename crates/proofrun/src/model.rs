//! The settings of the model, and of what one turn of the agent may spend.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use proofrun_agent::{Budget, Model};

use crate::settings::{given, number, web_url};

#[derive(clap::Args)]
#[group(id = "model-settings")]
pub(crate) struct Arguments {
    /// anthropic:NAME, openai:NAME or gemini:NAME, with its key in the provider's usual variable
    #[arg(long, env = "PROOFRUN_MODEL", value_name = "PROVIDER:NAME", help_heading = "Model")]
    model: Option<String>,
    /// Another server that speaks that provider's format, with its /v1
    #[arg(
        long,
        env = "PROOFRUN_MODEL_URL",
        value_name = "URL",
        hide_env_values = true,
        help_heading = "Model"
    )]
    model_url: Option<String>,
    /// The most seconds that one answer may take [default: 180]
    #[arg(long, env = "PROOFRUN_MODEL_TIMEOUT", value_name = "SECONDS", help_heading = "Model")]
    model_timeout: Option<String>,
}

#[derive(clap::Args)]
#[group(id = "turn-settings")]
pub(crate) struct Limits {
    /// Credits for a million tokens that the model reads, and that it writes [default: 0,0]
    #[arg(long, env = "PROOFRUN_MODEL_PRICES", value_name = "IN,OUT", help_heading = "Model")]
    model_prices: Option<String>,
    /// The most answers of the model in one review or turn [default: 40]
    #[arg(long, env = "PROOFRUN_TURN_STEPS", value_name = "N", help_heading = "Model")]
    turn_steps: Option<String>,
    /// The most seconds for one [default: 1200]
    #[arg(long, env = "PROOFRUN_TURN_SECONDS", value_name = "SECONDS", help_heading = "Model")]
    turn_seconds: Option<String>,
    /// The most credits for one [default: 50]
    #[arg(long, env = "PROOFRUN_TURN_CREDITS", value_name = "N", help_heading = "Model")]
    turn_credits: Option<String>,
}

impl Arguments {
    pub(crate) fn model(&self) -> Result<Option<Model>, String> {
        let url =
            given(&self.model_url).map(|text| web_url("PROOFRUN_MODEL_URL", text)).transpose()?;
        let patience = seconds("PROOFRUN_MODEL_TIMEOUT", &self.model_timeout)?;
        let model = given(&self.model).map(|name| Model::new(name, url.as_ref())).transpose()?;
        Ok(model.map(|model| patience.into_iter().fold(model, Model::with_patience)))
    }
}

impl Limits {
    pub(crate) fn budget(&self) -> Result<Budget, String> {
        let usual = Budget::default();
        let price = |text: &str| {
            text.trim().parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0)
        };
        let prices = given(&self.model_prices).map_or(Some(usual.prices), |text| {
            let (input, output) = text.split_once(',')?;
            price(input).zip(price(output))
        });
        Ok(Budget {
            steps: number("PROOFRUN_TURN_STEPS", &self.turn_steps)?
                .map_or(usual.steps, NonZeroUsize::get),
            time: seconds("PROOFRUN_TURN_SECONDS", &self.turn_seconds)?.unwrap_or(usual.time),
            credits: number::<NonZeroU32>("PROOFRUN_TURN_CREDITS", &self.turn_credits)?
                .map_or(usual.credits, |it| it.get().into()),
            prices: prices.ok_or("PROOFRUN_MODEL_PRICES must be two numbers, like 300,1500")?,
        })
    }
}

fn seconds(name: &str, setting: &Option<String>) -> Result<Option<Duration>, String> {
    Ok(number::<NonZeroU32>(name, setting)?.map(|it| Duration::from_secs(it.get().into())))
}
