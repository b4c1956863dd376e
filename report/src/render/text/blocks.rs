//! Blocks as text.

use super::{
    page::{Page, Style},
    table::{Cell, Column, Table},
};
use crate::{
    TextOptions,
    render::blocks::{Block, Header},
};

pub(crate) fn lay_out(blocks: &[Block], options: &TextOptions) -> String {
    let mut page = Page::new(options);
    for block in blocks {
        match block {
            Block::Heading(heading, facts) => page.facts(heading, facts.clone(), Style::Plain),
            Block::Statement(stressed, rest) => {
                if !stressed.is_empty() {
                    page.blank_line();
                }
                page.paragraph(&[(stressed, Style::Heading), (rest, Style::Plain)]);
            }
            Block::Table(headers, rows) => {
                let columns = headers[1..].iter().map(|&header| match header {
                    Header::Words(name) => Column::text(name),
                    Header::Figures(name) => Column::figure(name),
                    Header::Details(name) => Column::figure(name).spare(1),
                });
                let mut table = Table::new(headers[0].name(), columns);
                for row in rows {
                    table.row(&*row[0], row[1..].iter().map(|cell| Cell::from(&**cell)));
                }
                table.print(&mut page);
            }
        }
    }
    page.text
}
