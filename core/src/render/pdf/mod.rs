//! The two PDF layouts. Coordinates are in points, from the top left corner.

mod a4;
mod file;
mod font;
mod roll;
mod rows;
mod table;

pub(crate) use a4::render_a4;
pub(crate) use roll::render_roll;
