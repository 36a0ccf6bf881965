//! How windows share an area: a tree of splits, which knows windows only by their ids.

use std::mem;

use ratatui::layout::Rect;

use super::WindowId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Axis {
    /// One above the other.
    Rows,
    /// Side by side, with a line between them.
    Columns,
}

/// Which of the two halves of a split.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    First,
    Second,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Layout {
    Window(WindowId),
    Split(Box<Split>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Split {
    axis: Axis,
    halves: [Layout; 2],
    /// How much of the length the first half takes.
    share: f64,
}

impl Axis {
    pub fn length(self, area: Rect) -> u16 {
        match self {
            Self::Rows => area.height,
            Self::Columns => area.width,
        }
    }

    /// What a window needs: its bar and a row, or a few cells and the line beside them.
    pub fn least(self) -> u16 {
        match self {
            Self::Rows => 2,
            Self::Columns => 8,
        }
    }
}

impl Layout {
    /// From the top left to the bottom right. An area may be empty if there is too little room.
    pub fn arrange(&self, area: Rect) -> Vec<(WindowId, Rect)> {
        match self {
            Self::Window(id) => vec![(*id, area)],
            Self::Split(split) => {
                let halves = split.halves.iter().zip(split.divide(area));
                halves.flat_map(|(half, area)| half.arrange(area)).collect()
            }
        }
    }

    pub fn windows(&self) -> Vec<WindowId> {
        self.arrange(Rect::ZERO).into_iter().map(|(id, _)| id).collect()
    }

    /// Puts `new` on one side of `beside`, or else of everything.
    pub fn split(&mut self, beside: Option<WindowId>, axis: Axis, side: Side, new: WindowId) {
        match (beside, &mut *self) {
            (Some(id), Self::Split(split)) => split.half_with(id).split(beside, axis, side, new),
            _ => {
                let mut halves = [Self::Window(new), mem::replace(self, Self::Window(new))];
                halves.rotate_left(usize::from(side == Side::Second));
                *self = Self::Split(Box::new(Split { axis, halves, share: 0.5 }));
            }
        }
    }

    /// Takes a window out, unless it is the only one, and names one that gets its room.
    pub fn remove(&mut self, id: WindowId) -> Option<WindowId> {
        let Self::Split(split) = self else { return None };
        let Some(at) = split.halves.iter().position(|half| *half == Self::Window(id)) else {
            return split.half_with(id).remove(id);
        };
        *self = split.halves[1 - at].clone();
        let mut heirs = self.windows().into_iter();
        if at == 0 { heirs.next() } else { heirs.next_back() }
    }

    /// Gives each place to the window that `to` names for the one that is there.
    pub fn rename(&mut self, to: &impl Fn(WindowId) -> WindowId) {
        match self {
            Self::Window(id) => *id = to(*id),
            Self::Split(split) => split.halves.iter_mut().for_each(|half| half.rename(to)),
        }
    }

    pub fn equalize(&mut self) {
        if let Self::Split(split) = self {
            let [first, second] = split.halves.each_ref().map(|it| f64::from(it.span(split.axis)));
            split.share = first / (first + second);
            split.halves.iter_mut().for_each(Self::equalize);
        }
    }

    /// Makes a window longer by some cells, or shorter, at the cost of its nearest neighbours.
    pub fn grow(&mut self, area: Rect, id: WindowId, axis: Axis, by: i32) {
        let length = |layout: &Self| {
            let own = layout.arrange(area).into_iter().find(|(it, _)| *it == id);
            own.map_or(0, |(_, area)| i32::from(axis.length(area)))
        };
        let wanted = length(self).saturating_add(by);
        let Self::Split(split) = self else { return };
        let at = usize::from(!split.halves[0].windows().contains(&id));
        let areas = split.divide(area);
        split.halves[at].grow(areas[at], id, axis, by);

        // What the splits within could not give is taken from the other half.
        let lacking = wanted - length(self);
        let Self::Split(split) = self else { return };
        if split.axis == axis && lacking != 0 && axis.length(area) > 0 {
            let step = f64::from(if at == 0 { lacking } else { -lacking });
            let first = f64::from(split.first_length(area)) + step;
            split.share = (first / f64::from(axis.length(area))).clamp(0.0, 1.0);
            let areas = split.divide(area);
            let lacking = wanted - length(self);
            if let Self::Split(split) = self {
                split.halves[at].grow(areas[at], id, axis, lacking);
            }
        }
    }

    /// The most windows that lie one after another along an axis.
    pub fn span(&self, axis: Axis) -> u16 {
        let Self::Split(split) = self else { return 1 };
        let [first, second] = split.halves.each_ref().map(|half| half.span(axis));
        if split.axis == axis { first + second } else { first.max(second) }
    }
}

impl Split {
    fn half_with(&mut self, id: WindowId) -> &mut Layout {
        &mut self.halves[usize::from(!self.halves[0].windows().contains(&id))]
    }

    fn first_length(&self, area: Rect) -> u16 {
        let length = self.axis.length(area);
        let [first, second] =
            self.halves.each_ref().map(|it| it.span(self.axis) * self.axis.least());
        let wanted = (f64::from(length) * self.share).round() as u16;
        wanted.min(length.saturating_sub(second)).max(first).min(length)
    }

    fn divide(&self, area: Rect) -> [Rect; 2] {
        let first = self.first_length(area);
        match self.axis {
            Axis::Rows => [
                Rect { height: first, ..area },
                Rect { y: area.y + first, height: area.height - first, ..area },
            ],
            Axis::Columns => [
                Rect { width: first, ..area },
                Rect { x: area.x + first, width: area.width - first, ..area },
            ],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AREA: Rect = Rect::new(0, 1, 90, 30);

    fn widths(layout: &Layout) -> Vec<u16> {
        layout.arrange(AREA).into_iter().map(|(_, area)| area.width).collect()
    }

    #[test]
    fn a_window_grows_by_exactly_as_much_as_is_asked_or_left() {
        let mut layout = Layout::Window(WindowId(0));
        for new in 1..3 {
            layout.split(Some(WindowId(new - 1)), Axis::Columns, Side::Second, WindowId(new));
        }
        layout.equalize();
        assert_eq!(widths(&layout), [30, 30, 30]);
        layout.grow(AREA, WindowId(1), Axis::Columns, 5);
        assert_eq!(widths(&layout), [30, 35, 25]);
        layout.grow(AREA, WindowId(1), Axis::Columns, 999);
        assert_eq!(widths(&layout), [8, 74, 8]);
        assert_eq!(layout.remove(WindowId(1)), Some(WindowId(2)));
        assert_eq!(widths(&layout), [8, 82]);
    }

    #[test]
    fn windows_always_tile_their_area() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut layout = Layout::Window(WindowId(0));
        for new in 1..300 {
            let some = random.choice(layout.windows()).unwrap();
            let axis = random.choice([Axis::Rows, Axis::Columns]).unwrap();
            match random.u8(..4) {
                0 => layout.split(Some(some), axis, Side::First, WindowId(new)),
                1 => assert_ne!(layout.remove(some), Some(some)),
                2 => layout.grow(AREA, some, axis, random.i32(-50..50)),
                _ => layout.equalize(),
            }
            let areas = layout.arrange(AREA);
            let once = |cell| areas.iter().filter(|(_, area)| area.contains(cell)).count() == 1;
            assert!(AREA.positions().all(once), "{layout:?}");
        }
    }
}
