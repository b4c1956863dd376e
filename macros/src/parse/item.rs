//! The items that `#[timed]` meets: functions, and the members of impl blocks, traits and modules.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

use crate::tokens::{TokenExt, trees};

pub enum Item {
    Function(Function),
    Container(Container),
    /// Anything else, with the token that says what it is.
    Other(Option<TokenTree>),
}

/// An impl block, a trait or an inline module.
pub struct Container {
    pub head: Vec<TokenTree>,
    pub members: Group,
}

pub struct Function {
    /// Everything before the body: attributes, visibility and signature.
    pub head: Vec<TokenTree>,
    pub name: Ident,
    pub constness: Option<Ident>,
    pub is_async: bool,
    pub body: Option<Group>,
    /// Where in `head` the qualifiers and `fn` begin.
    pub signature_start: usize,
}

impl Item {
    pub fn new(tokens: TokenStream) -> Self {
        let mut head = unwrap_fragment(trees(tokens));
        let signature_start = after_visibility(&head);
        let at = keyword_index(&head);
        let keyword = head.get(at).cloned();
        let is = |word| keyword.as_ref().is_some_and(|keyword| keyword.is_word(word));
        let body = head.pop().and_then(|last| last.braces());
        match (head.get(at + 1).and_then(identifier), body) {
            (Some(name), body) if is("fn") => {
                let qualifier = |word| head[signature_start..at].iter().find(|t| t.is_word(word));
                let constness = qualifier("const").and_then(identifier);
                let is_async = qualifier("async").is_some();
                Self::Function(Function { head, name, constness, is_async, body, signature_start })
            }
            (_, Some(members)) if is("impl") || is("trait") || is("mod") => {
                Self::Container(Container { head, members })
            }
            _ => Self::Other(keyword),
        }
    }
}

impl Function {
    /// Whether another attribute macro may yet read the signature.
    pub fn has_other_macro(&self) -> bool {
        let is_built_in = |attribute: &[TokenTree]| {
            attribute
                .first()
                .is_some_and(|first| BUILT_IN.split(' ').any(|name| first.is_word(name)))
        };
        attributes(&self.head).any(|attribute| !is_built_in(&attribute))
    }

    /// Whether `async_trait` or `async_recursion` made this function from an `async fn`. Each
    /// leaves a lifetime with its own name in the signature.
    pub fn was_async(&self) -> bool {
        self.head.windows(2).any(|pair| {
            pair[0].is_punct('\'')
                && (pair[1].is_word("async_trait") || pair[1].is_word("async_recursion"))
        })
    }
}

/// The first names of the attributes that the compiler and its tools define for functions.
const BUILT_IN: &str = "allow cfg clippy cold deny deprecated diagnostic doc expect export_name forbid \
                        inline link_section must_use no_mangle rustfmt target_feature track_caller \
                        unsafe warn";

/// The contents of each outer attribute's brackets, for the item that starts with `head`.
pub fn attributes(head: &[TokenTree]) -> impl Iterator<Item = Vec<TokenTree>> {
    let outer = head[..after_attributes(head)].iter();
    let contents = outer.filter_map(|token| token.group(Delimiter::Bracket));
    contents.map(|brackets| unwrap_fragment(trees(brackets.stream())))
}

/// The last name in an attribute's path, and the contents of the parentheses after it.
pub fn name_and_arguments(attribute: &[TokenTree]) -> Option<(&TokenTree, TokenStream)> {
    let (last, before) = attribute.split_last()?;
    let (path, arguments) = match last.group(Delimiter::Parenthesis) {
        Some(parentheses) => (before, parentheses.stream()),
        None => (attribute, TokenStream::new()),
    };
    Some((path.last().filter(|_| is_path(path))?, arguments))
}

/// Whether the item that starts with `head` has an attribute with this last name.
pub fn has_attribute(head: &[TokenTree], name: &str) -> bool {
    attributes(head)
        .any(|attribute| name_and_arguments(&attribute).is_some_and(|(last, _)| last.is_word(name)))
}

fn identifier(token: &TokenTree) -> Option<Ident> {
    match token {
        TokenTree::Ident(ident) => Some(ident.clone()),
        _ => identifier(&token.group(Delimiter::None)?.stream().into_iter().next()?),
    }
}

/// Removes the invisible group around an `$item`, `$meta` or `$vis` fragment that follows the
/// attributes.
fn unwrap_fragment(mut tokens: Vec<TokenTree>) -> Vec<TokenTree> {
    loop {
        let at = after_attributes(&tokens);
        let Some(fragment) = tokens.get(at).and_then(|token| token.group(Delimiter::None)) else {
            return tokens;
        };
        let contents = fragment.stream();
        tokens.splice(at..=at, contents);
    }
}

pub fn after_attributes(tokens: &[TokenTree]) -> usize {
    2 * tokens.chunks_exact(2).take_while(|pair| pair[0].is_punct('#')).count()
}

fn after_visibility(tokens: &[TokenTree]) -> usize {
    let at = after_attributes(tokens);
    match &tokens[at..] {
        [word, scope, ..] if word.is_word("pub") => {
            at + 1 + usize::from(scope.group(Delimiter::Parenthesis).is_some())
        }
        _ => at,
    }
}

/// The index of the first token that is no attribute, visibility or qualifier.
fn keyword_index(tokens: &[TokenTree]) -> usize {
    let start = after_visibility(tokens);
    let is_qualifier = |token: &&TokenTree| match token {
        TokenTree::Ident(word) => {
            matches!(
                &*word.to_string(),
                "default" | "const" | "async" | "unsafe" | "safe" | "extern"
            )
        }
        // The name of an ABI.
        TokenTree::Literal(_) => true,
        _ => token.group(Delimiter::None).is_some(),
    };
    start + tokens[start..].iter().take_while(is_qualifier).count()
}

/// Whether the statement at the start of `tokens` is certainly an item.
pub fn starts_with_item(tokens: &[TokenTree]) -> bool {
    let (start, at) = (after_visibility(tokens), keyword_index(tokens));
    let Some(TokenTree::Ident(keyword)) = tokens.get(at) else { return false };
    match &*keyword.to_string() {
        // A macro's fragment before the keyword may be a whole statement, so this is not certain.
        _ if tokens[start..at].iter().any(|token| token.group(Delimiter::None).is_some()) => false,
        "use" | "static" | "type" | "fn" | "struct" | "enum" | "impl" | "trait" | "mod" => true,
        "macro_rules" => tokens.get(at + 1).is_some_and(|next| next.is_punct('!')),
        _ => tokens[start].is_word("const") && at == start + 1,
    }
}

/// How many tokens the item at the start of `tokens` has, if it is complete.
pub fn item_length(tokens: &[TokenTree]) -> Option<usize> {
    let start = after_attributes(tokens);
    if let Some(fragment) = tokens.get(start)?.group(Delimiter::None) {
        if item_length(&trees(fragment.stream())).is_some() {
            return Some(start + 1);
        }
    }
    let keyword = tokens.get(keyword_index(tokens))?;
    let mut needs_semicolon = keyword.is_word("use");
    let mut angle_depth = 0_usize;
    for (at, token) in tokens.iter().enumerate().skip(start) {
        match token {
            _ if token.is_punct(';') => return Some(at + 1),
            _ if needs_semicolon => {}
            _ if token.is_punct('<') => angle_depth += 1,
            _ if token.is_punct('>') && !tokens[..at].last().is_some_and(|t| t.is_punct('-')) => {
                angle_depth = angle_depth.saturating_sub(1);
            }
            _ if angle_depth > 0 => {}
            _ if token.is_punct('=') => needs_semicolon = true,
            _ if token.braces().is_some() => {
                // Braces end the item, unless they belong to a macro in its middle, which stands
                // for a type.
                let in_macro =
                    matches!(&tokens[..at], [.., TokenTree::Ident(_), bang] if bang.is_punct('!'));
                if !in_macro || is_path(&tokens[start..at - 1]) {
                    return Some(at + 1);
                }
            }
            _ => {}
        }
    }
    None
}

/// Whether `tokens` are names with `::` between them.
pub fn is_path(tokens: &[TokenTree]) -> bool {
    let is_name = |token: &TokenTree| matches!(token, TokenTree::Ident(_));
    tokens.iter().all(|token| is_name(token) || token.is_punct(':'))
        && !tokens.windows(2).any(|pair| pair.iter().all(is_name))
}

/// Splits the contents of a container into items.
pub fn members(mut tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    std::iter::from_fn(move || {
        let (member, rest) = tokens.split_at(item_length(tokens).unwrap_or(tokens.len()));
        tokens = rest;
        (!member.is_empty()).then_some(member)
    })
}
