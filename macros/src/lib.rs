//! The attribute that makes a function an OpenCL entry point.

use proc_macro::{Delimiter, TokenStream, TokenTree};

/// The types that stand for several C parameters, each of which has a `new` that takes those.
const BUNDLES: [(&str, [&str; 3]); 2] = [
    ("Reply", ["usize", "*mut c_void", "*mut usize"]),
    ("Events", ["cl_uint", "*const cl_event", "*mut cl_event"]),
];

/// Exports a function that returns `Result<T>` under each C name given, and lists it for the
/// dispatch table and for lookup by name.
///
/// - With `Result<()>`, the C function returns the error code.
/// - With any other `T`, it returns the value and gains a last parameter, `errcode_ret`.
/// - With `NAME = VALUE`, that C function passes the value as the first parameter, and lacks it.
/// - With `no_code` among the names, it returns the value, or null, and no code.
/// - A parameter of type `Reply` stands for the three that end every info query.
/// - A parameter of type `Events` stands for the three that end every `clEnqueue*` call.
/// - A last parameter of type `&mut T` is what the C function returns even on failure, beside a
///   code in `errcode_ret`.
#[proc_macro_attribute]
pub fn entry_point(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let (no_code, names): (Vec<String>, Vec<String>) = split_at_commas(attribute)
        .iter()
        .map(|tokens| text(tokens))
        .partition(|word| word == "no_code");
    let function = Function::parse(item.clone()).expect("a function that returns `Result<T>`");
    let shims = names
        .iter()
        .map(|name| function.shim(name, no_code.is_empty()))
        .map(|shim| shim.parse().expect("a shim is valid Rust"));
    // The specification, not the function, decides how many parameters there are.
    let allow = "#[allow(clippy::too_many_arguments)]".parse();
    let item = [allow.expect("it is an attribute"), item];
    item.into_iter().chain(shims).collect()
}

struct Function {
    name: String,
    /// Each one's name and type.
    parameters: Vec<(String, String)>,
    /// The `T` of `Result<T>`.
    value: String,
}

impl Function {
    fn parse(item: TokenStream) -> Option<Self> {
        let tokens: Vec<TokenTree> = item
            .into_iter()
            .skip_while(|token| token.to_string() != "fn")
            .collect();
        let [
            _,
            name,
            TokenTree::Group(list),
            _,
            _,
            _,
            _,
            value @ ..,
            _,
            _,
        ] = &tokens[..]
        else {
            return None;
        };
        if list.delimiter() != Delimiter::Parenthesis {
            return None;
        }
        let parameters = split_at_commas(list.stream())
            .iter()
            .map(|tokens| {
                let colon = tokens.iter().position(|token| is_punct(token, ':'))?;
                Some((tokens[colon - 1].to_string(), text(&tokens[colon + 1..])))
            })
            .collect::<Option<_>>()?;
        Some(Self {
            name: name.to_string(),
            parameters,
            value: text(value),
        })
    }

    fn shim(&self, entry: &str, has_code: bool) -> String {
        let (c_name, given, mut arguments) = match entry.split_once('=') {
            Some((c_name, value)) => (c_name.trim(), 1, format!("{value},")),
            None => (entry, 0, String::new()),
        };
        let mut parameters = String::new();
        let mut output = None;
        for (name, kind) in &self.parameters[given..] {
            if let Some((bundle, parts)) = BUNDLES.iter().find(|one| kind.starts_with(one.0)) {
                for (index, part) in parts.iter().enumerate() {
                    parameters += &format!("{name}_{index}: {part},");
                }
                arguments += &format!("{bundle}::new({name}_0, {name}_1, {name}_2),");
            } else if let Some(kind) = kind.strip_prefix('&') {
                output = kind.trim_start().strip_prefix("mut");
                arguments += "&mut output,";
            } else {
                parameters += &format!("{name}: {kind},");
                arguments += &format!("{name},");
            }
        }
        let (returns, finish) = match (has_code, output, self.value.as_str()) {
            (false, _, value) => (value, "result.unwrap_or_default()"),
            (true, None, "()") => ("i32", "entry::code(&result)"),
            (true, None, value) => (value, "unsafe { entry::value(result, errcode_ret) }"),
            (true, Some(value), _) => (
                value,
                "unsafe { entry::value(result, errcode_ret) }; output",
            ),
        };
        if finish.contains("errcode_ret") {
            parameters += "errcode_ret: *mut i32";
        }
        let start = output.map_or("", |_| "let mut output = Default::default();");
        let name = &self.name;
        format!(
            r#"const _: () = {{
                use crate::api::entry;

                #[unsafe(no_mangle)]
                #[allow(unused_unsafe, clippy::used_underscore_binding)]
                unsafe extern "C" fn {c_name}({parameters}) -> {returns} {{
                    {start}
                    let result = entry::call("{c_name}", || unsafe {{ self::{name}({arguments}) }});
                    {finish}
                }}

                #[used]
                #[unsafe(link_section = "clast_entry_points")]
                static ENTRY: entry::EntryPoint = entry::EntryPoint::new("{c_name}", {c_name} as _);
            }};"#
        )
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn split_at_commas(stream: TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    tokens
        .split(|token| is_punct(token, ','))
        .filter(|part| !part.is_empty())
        .map(<[_]>::to_vec)
        .collect()
}

fn text(tokens: &[TokenTree]) -> String {
    tokens.iter().cloned().collect::<TokenStream>().to_string()
}
