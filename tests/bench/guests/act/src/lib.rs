use act_sdk::prelude::*;

#[act_component]
mod component {
    use super::*;

    #[act_tool(description = "Gives its text back.", read_only)]
    fn echo(text: String) -> ActResult<String> {
        Ok(text)
    }

    #[act_tool(description = "Reads a text file.", read_only)]
    fn read_text_file(path: String) -> ActResult<String> {
        std::fs::read_to_string(path).map_err(|error| ActError::internal(error.to_string()))
    }
}
